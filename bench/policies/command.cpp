#include "bench/commands/commands.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>

#include "bench/policies/buckets.hpp"
#include "bench/policies/flags.hpp"
#include "bench/policies/frameworks.hpp"
#include "bench/policies/step.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/cases/collectives.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {
namespace {

/// The pace that a model's times and a link's `rate` allow, and a note that says which it is.
Pace assumed_pace(const Model& model, SchemeKind kind, const Job& job, double rate,
                  std::vector<std::string>& notes) {
  Pace pace = all_at_once(model);
  if (applies(rate) && !has_credit(kind)) {
    notes.push_back("--bandwidth does not change the buckets of " + name_of(kind) + ".");
  }
  if (!depends_on_pace(kind)) return pace;

  const auto is_timed = [](const Layer& layer) { return layer.time_us > 0; };
  const auto is_untimed = [&](const Layer& layer) {
    return !layer.compute.empty() && !is_timed(layer);
  };
  const bool has_times =
      std::ranges::any_of(model, is_timed) && std::ranges::none_of(model, is_untimed);
  if (!has_times || (has_credit(kind) && !applies(rate))) {
    notes.push_back(fmt::format(
        "All gradients are taken as ready at once, since {}. In a real step {} depends on timing.",
        has_times ? "no --bandwidth is given" : "the model does not give its work as time_us",
        has_cycle(kind) ? "what is fused" : "the order"));
    return pace;
  }
  std::transform_inclusive_scan(model.begin(), model.end(), pace.ready_us.begin(), std::plus(),
                                [](const Layer& layer) { return std::fmax(layer.time_us, 0); });
  std::string link;
  if (has_credit(kind)) {
    const double us_per_byte = bus_factor(CollectiveKind::all_reduce, job.ranks) / rate;
    pace.collective_us = [=](Bytes bytes) { return static_cast<double>(bytes) * us_per_byte; };
    link =
        fmt::format(", and a ring of {} ranks at {} without latency", job.ranks, format_rate(rate));
  }
  notes.push_back(fmt::format("The pace is the model's time_us, {} of backward{}.",
                              format_time(pace.ready_us.back()), link));
  return pace;
}

/// Programs get every byte, and people a unit.
Cell size_cell(Bytes bytes) {
  const auto size = static_cast<double>(bytes);
  return Cell::count(bytes).shown_as(bytes < kMiB ? fmt::format("{} B", bytes)
                                                  : format_memory(size));
}

Table bucket_table(const Model& model, const std::vector<Bucket>& buckets, SchemeKind kind) {
  Table table;
  for (const Bucket& bucket : buckets) {
    Row row;
    row.add("bucket", Cell::count(table.rows().size()));
    row.add("bytes", size_cell(bucket.bytes()));
    row.add("tensors", Cell::count(bucket.pieces.size()));
    row.add("first", model[bucket.pieces.front().layer].name);
    row.add("last", model[bucket.pieces.back().layer].name);
    row.add("after", model[bucket.after_layer].name);
    if (has_cycle(kind)) {
      row.add("delay_us", Cell::number(bucket.delay_us, 1));
      row.add("copied", bucket.copied ? "yes" : "no");
    }
    if (has_credit(kind)) row.add("offset_bytes", Cell::count(bucket.pieces.front().offset));
    table.add(std::move(row));
  }
  return table;
}

std::string settings_text(const SchemeSpec& policy, const Job& job) {
  std::string text = name_of(policy.kind);
  if (job.micro_batches > 1)
    text += fmt::format(", {} micro-batches, sync {}", job.micro_batches,
                        name_of(sync_of(policy, job)));
  if (job.parallelism.splits_model())
    text += fmt::format(", tp {}, ep {}", job.parallelism.tensor, job.parallelism.expert);
  if (policy.moe_overlap) text += ", moe-overlap on";
  if (policy.replicas > 1) text += fmt::format(", {} replicas", policy.replicas);
  if (shards_weights(policy.kind)) {
    return fmt::format("{}, group {}, prefetch {}, reshard {}", text, policy.group, policy.prefetch,
                       name_of(policy.reshard));
  }
  if (!has_bucket_size(policy.kind)) return text;
  const SchemeSpec applied = as_applied(policy, job);
  text += fmt::format(", {}size {}", policy.bucket == 0 ? "default " : "",
                      format_bytes(applied.bucket));
  std::vector<std::string> firsts;
  for (const Bytes cap : first_caps(policy)) firsts.push_back(format_bytes(cap));
  if (!firsts.empty()) text += fmt::format(" ({} for the first)", join(firsts, ", "));
  if (has_cycle(policy.kind)) text += ", cycle " + format_time(applied.cycle_us);
  if (has_credit(policy.kind)) {
    text += applied.credit == 0 ? ", no scheduling" : ", credit " + format_bytes(applied.credit);
  }
  return text;
}

Table transfer_table(const Program& step) {
  std::vector<Transfer> transfers = step.transfers;
  // A step that starts with backward ends with the next forward pass, which is listed first.
  if (std::ranges::find_if(step.operations, &Operation::is_call)->phase == Phase::backward)
    sort_by(transfers, &Transfer::phase);
  Table table;
  for (const Transfer& transfer : transfers) {
    Row row;
    row.add("phase", name_of(transfer.phase));
    row.add("collective", name_of(transfer.collective));
    row.add("bytes", size_cell(transfer.bytes()));
    row.add("communicator", std::string(transfer.communicator));
    table.add(std::move(row));
  }
  return table;
}

/// One line for each communicator that does not join all ranks.
std::vector<std::string> group_notes(const Program& step, int ranks) {
  std::vector<std::string> notes;
  for (const Transfer& transfer : step.transfers) {
    if (transfer.peers.size(ranks) == ranks) continue;
    add_new_notes({fmt::format("Rank 0's {} group is ranks {}.", transfer.communicator,
                               format_ranges(transfer.peers.group_of(0, ranks)))},
                  notes);
  }
  return notes;
}

struct Listing {
  std::string name;
  Table rows;
  std::string totals, legend;
};

Report report_of(const Listing& listing, const Model& model, const SchemeSpec& policy,
                 const Job& job, const std::vector<std::string>& notes) {
  Report report;
  report.rows = listing.rows;
  report.title(settings_text(policy, job));
  report.table(report.rows, listing.legend);
  report.begin(Part::answer);
  report.verdict(listing.totals, Tone::fine);
  report.items(notes);
  report.fields = {{"policy", name_of(policy.kind)},
                   {"settings", settings_text(policy, job)},
                   {"gradient_bytes", gradient_bytes(model)},
                   {"notes", notes},
                   {listing.name, report.rows}};
  report.asides = notes;
  return report;
}

Report buckets_report(const Model& model, const SchemeSpec& policy, const Job& job,
                      const Pace& pace, const std::vector<std::string>& notes) {
  const std::vector<Bucket> buckets = form_buckets(model, policy, job, pace);
  return report_of({"buckets", bucket_table(model, buckets, policy.kind),
                    fmt::format("{} sends {} of {} gradients in {}.", name_of(policy.kind),
                                size_cell(gradient_bytes(model)).for_people(), name_of(job.dtype),
                                counted(buckets.size(), "collective")),
                    "first, last: the first and last tensor in it. after: the gradient that it "
                    "waits for before it is sent."},
                   model, policy, job, notes);
}

/// Every collective of a step, from the forward pass on.
Report step_report(const Model& model, const SchemeSpec& policy, const Job& job, const Pace& pace,
                   const std::vector<std::string>& earlier_notes) {
  const Program step = plan_step(model, policy, job, pace);
  std::vector<std::string> notes = earlier_notes;
  add_new_notes(group_notes(step, job.ranks), notes);
  std::string totals =
      fmt::format("A step on {} has {}.", counted(static_cast<std::size_t>(job.ranks), "rank"),
                  counted(step.transfers.size(), "collective"));
  if (applies(step.memory_bytes))
    totals += " Each rank needs " + format_memory(step.memory_bytes) +
              " for weights, gradients and buffers.";
  const double with_activations =
      has_activations(model) ? step.memory_with_activations_bytes : kNone;
  if (applies(with_activations))
    totals += " With activations, that is " + format_memory(with_activations) + ".";
  Report report = report_of({"collectives", transfer_table(step), totals,
                             "bytes: the larger of a rank's input and output, as in nccl-tests."},
                            model, policy, job, notes);
  report.add_fields({{"memory_bytes", step.memory_bytes}});
  if (applies(with_activations))
    report.add_fields({{"memory_with_activations_bytes", with_activations}});
  return report;
}

constexpr const char* kIntro =
    R"(Lists the collectives that a framework would send for a model, from the
framework's rules alone. Nothing is measured.

Examples:
  DDP's gradient buckets:
    overlap-bench buckets --model resnet50 --policy ddp --bucket 50M
  Every collective of an FSDP2 step, and the memory that it needs:
    overlap-bench buckets --model llama-8b --policy fsdp2 --ranks 8 --step
  The same for DeepSpeed ZeRO-3, and for Megatron:
    overlap-bench buckets --model config.json --batch 1 --seq 4096 \
        --policy zero3 --ds-config ds_config.json --ranks 8 --step
    overlap-bench buckets --model config.json --batch 1 --seq 4096 \
        --policy megatron --tp 2 --ep 4 --step)";

int list_buckets(const Invocation& invocation) {
  Entries flags = invocation.flags;
  const SchemeKind kind = flag_value(flags, "policy", kDefaultPolicy, parse_policy);
  refuse_idle_flags(flags, {kind}, invocation.settings);
  const Bytes bucket = flag_value(flags, "bucket", Bytes{0}, size_or_default);
  const Compress compress = flag_value(flags, "compress", Compress::none, parse_name<Compress>);
  const double rate = flag_value(flags, "bandwidth", kNone, parse_rate);
  case_of(flags, kind, bucket);  // for its complaints, since a model can take long to build
  std::vector<std::string> notes;
  const Model model = model_from(invocation, "--model resnet50", flags, notes);
  Case item = case_of(flags, kind, bucket);
  item.compress = compress;
  item.dtype = type_from(flags, model);
  const int fewest = std::max(Job{}.ranks, item.parallelism.tensor * item.parallelism.expert);
  const Job job = job_of(item, invocation.settings.ranks > 0 ? invocation.settings.ranks : fewest);
  if (item.compress != Compress::none && !job.is_halved())
    throw InputError("--compress: " + name_of(job.dtype) + " gradients are 16 bits already");

  const Pace pace = assumed_pace(model, kind, job, rate, notes);
  add_new_notes(policy_notes(kind, job, model), notes);
  const auto report = flag_value(flags, "step", false, parse_switch) ? step_report : buckets_report;
  print_report(report(model, item.scheme, job, pace, notes), invocation.settings.format,
               invocation.screen);
  return kExitDone;
}

}  // namespace

Command buckets_command() {
  return {.name = "buckets",
          .summary = "List the gradient buckets and collectives of a training step",
          .intro = kIntro,
          .footer = "Exit codes: 0 done, 2 bad input.",
          .options = with_policy_flags(
              {{"policy", "NAME", find_axis("policy")->help, policy_names},
               {"bucket", "SIZE",
                "the size of a gradient bucket in bytes, as DDP's bucket_cap_mb, or default"},
               {"bandwidth", "RATE",
                "the network's speed, like 25gbit, on which ByteScheduler's and BytePS's order "
                "depends"},
               {"compress", "TYPE", "none (default), or fp16: --step then gives the bytes as sent",
                printed_names<Compress>},
               {"replicas", "N", find_axis("replicas")->help},
               {"tp", "N", find_axis("tp")->help},
               {"sequence-parallel", "on|off", find_axis("sequence-parallel")->help, on_or_off},
               {"ep", "N", find_axis("ep")->help},
               {"capacity", "FACTOR", find_axis("capacity")->help},
               {"moe-overlap", "on|off", find_axis("moe-overlap")->help, on_or_off},
               {.name = "step",
                .help = "list every collective of a step in order, all-gathers of weights too"}},
              "the job's ranks, which some defaults depend on (default 2, or --tp times --ep)"),
          .common_flags = "model batch seq policy bucket step ranks format",
          .run = list_buckets};
}

}  // namespace overlap
