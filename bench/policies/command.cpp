#include "bench/policies/command.hpp"

#include "bench/policies/assumed_pace.hpp"
#include "bench/policies/flags.hpp"
#include "bench/policies/report.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/render.hpp"

namespace overlap::inline policies {
namespace {

constexpr const char* kFooter = R"(
Examples:
  overlap-bench buckets --model resnet50 --policy ddp --bucket default
  overlap-bench buckets --model mine.csv --policy horovod --cycle 5ms
  overlap-bench buckets --model mine.csv --policy byteps --bandwidth 25gbit

Exit codes: 0 done, 2 bad input.)";

int list_buckets(const Invocation& invocation) {
  const Entries& flags = invocation.flags;
  const PolicyKind kind = flag_value(flags, "policy", kDefaultPolicy, parse_name<PolicyKind>);
  refuse_idle_flags(flags, {kind});
  const PolicySpec policy =
      policy_from(flags, kind, flag_value(flags, "bucket", Bytes{0}, size_or_default));
  const double rate = flag_value(flags, "bandwidth", kNone, parse_rate);
  std::vector<std::string> notes;
  const Model model = model_from(flags, "--model resnet50", notes);
  Job job{.dtype = type_from(flags, model)};
  if (invocation.settings.ranks > 0) job.ranks = invocation.settings.ranks;

  const auto buckets =
      form_buckets(model, policy, job, assumed_pace(model, kind, job, rate, notes));
  print_report(buckets_report(model, policy, job, buckets, notes), invocation.settings.format);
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
               {"bandwidth", "RATE", "the link that paces ByteScheduler and BytePS, like 25gbit"}},
              "the job's ranks, which some defaults depend on (default 2)"),
          .run = list_buckets};
}

}  // namespace overlap::inline policies
