#include <fmt/format.h>

#include <numeric>

#include "bench/commands.hpp"
#include "bench/policies/flags.hpp"
#include "bench/policies/report.hpp"
#include "harness/model/collectives.hpp"
#include "harness/output/console.hpp"

namespace overlap {
namespace {

constexpr const char* kFooter = R"(
Examples:
  overlap-bench buckets --model resnet50 --policy ddp --bucket default
  overlap-bench buckets --model mine.csv --policy horovod --bucket 64M --cycle 5ms
  overlap-bench buckets --model mine.csv --policy bytescheduler --bucket 8M --bandwidth 25gbit

Exit codes: 0 done, 2 bad input.)";

/// The pace that the model and the flags allow, and a note that says which it is.
Pace assumed_pace(const Model& model, PolicyKind kind, const Job& job, double rate,
                  std::vector<std::string>& notes) {
  Pace pace = all_at_once(model);
  if (applies(rate) && !has_credit(kind)) {
    notes.push_back("--bandwidth does not change the buckets of " + name_of(kind) + ".");
  }
  if (!depends_on_pace(kind)) return pace;

  const auto is_timed = [](const Layer& layer) { return layer.time_us > 0; };
  const auto is_untimed = [](const Layer& layer) { return !layer.compute.empty(); };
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

}  // namespace

CommandSpec buckets_spec() {
  return {.command = Command::buckets,
          .summary = "List the buckets a framework would form",
          .footer = kFooter,
          .flags = with_policy_flags(
              {{"policy", "NAME",
                "ddp (default), horovod, bytescheduler, byteps, xla, deepspeed, megatron, "
                "per-tensor or serial"},
               {"bucket", "SIZE", "the cap, threshold or partition in bytes, or default"},
               {"bandwidth", "RATE", "the link that paces ByteScheduler and BytePS, like 25gbit"}}),
          .settings = {{"ranks", "", "the job's ranks, which some defaults depend on (default 2)"},
                       {"format"}}};
}

int buckets_command(const Invocation& invocation) {
  const Entries& flags = invocation.flags;
  const PolicyKind kind = flag_value(flags, "policy", PolicyKind::ddp, parse_name<PolicyKind>);
  refuse_idle_flags(flags, {kind});
  const PolicySpec policy =
      policy_from(flags, kind, flag_value(flags, "bucket", Bytes{0}, size_or_default));
  Job job{.dtype = gradient_type(flags)};
  if (invocation.settings.ranks > 0) job.ranks = invocation.settings.ranks;
  const double rate = flag_value(flags, "bandwidth", kNone, parse_rate);
  std::vector<std::string> notes;
  const Model model = model_from(flags, "--model resnet50", notes);

  const auto buckets =
      form_buckets(model, policy, job, assumed_pace(model, kind, job, rate, notes));
  const Format format = invocation.settings.format;
  if (format == Format::csv) std::ranges::for_each(notes, print_notice);
  print_result(buckets_report(model, policy, job, buckets, notes, format));
  return kExitDone;
}

}  // namespace overlap
