#include "bench/policies/command.hpp"

#include "bench/policies/assumed_pace.hpp"
#include "bench/policies/flags.hpp"
#include "bench/policies/report.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/render.hpp"

namespace overlap {
namespace {

constexpr const char* kFooter = R"(
Examples:
  overlap-bench buckets --model resnet50 --policy ddp --bucket default
  overlap-bench buckets --model mine.csv --policy horovod --cycle 5ms
  overlap-bench buckets --model mine.csv --policy byteps --bandwidth 25gbit
  overlap-bench buckets --model llama-8b --policy fsdp2 --ranks 8 --step

Exit codes: 0 done, 2 bad input.)";

int list_buckets(const Invocation& invocation) {
  const Entries& flags = invocation.flags;
  const SchemeKind kind = flag_value(flags, "policy", kDefaultPolicy, parse_policy);
  refuse_idle_flags(flags, {kind});
  Case item = case_of(flags, kind, flag_value(flags, "bucket", Bytes{0}, size_or_default));
  item.compress = flag_value(flags, "compress", Compress::none, parse_name<Compress>);
  const double rate = flag_value(flags, "bandwidth", kNone, parse_rate);
  std::vector<std::string> notes;
  const Model model = model_from(flags, "--model resnet50", notes);
  item.dtype = type_from(flags, model);
  const Job job =
      job_of(item, invocation.settings.ranks > 0 ? invocation.settings.ranks : Job{}.ranks);
  if (item.compress != Compress::none && !job.is_halved())
    throw InputError("--compress: " + name_of(job.dtype) + " gradients are 16 bits already");

  const Pace pace = assumed_pace(model, kind, job, rate, notes);
  add_new_notes(policy_notes(kind, job, model), notes);
  const auto report = flag_value(flags, "step", false, parse_switch) ? step_report : buckets_report;
  print_report(report(model, item.scheme, job, pace, notes), invocation.settings.format);
  return kExitDone;
}

}  // namespace

Command buckets_command() {
  return {.name = "buckets",
          .summary = "List the buckets a framework would form",
          .footer = kFooter,
          .options = with_policy_flags(
              {{"policy", "NAME", choices_text(policy_names(), kDefaultPolicy.name), policy_names},
               {"bucket", "SIZE", "the cap, threshold or partition in bytes, or default"},
               {"bandwidth", "RATE", "the link that paces ByteScheduler and BytePS, like 25gbit"},
               {"compress", "TYPE", "none (default), or fp16: --step then gives the bytes as sent",
                printed_names<Compress>},
               {.name = "step",
                .help = "list every collective of a step, gathers too, in order of issue"}},
              "the job's ranks, which some defaults depend on (default 2)"),
          .run = list_buckets};
}

}  // namespace overlap
