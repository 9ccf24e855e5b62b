#include "bench/session/procedures.hpp"

#include <string>

#include "bench/doctor/checks.hpp"
#include "bench/results/reported_run.hpp"
#include "bench/session/fitness.hpp"
#include "harness/base/text.hpp"
#include "harness/measure/observe.hpp"
#include "harness/measure/race.hpp"
#include "harness/output/console.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

std::vector<std::string> checks_at(Level level, const Findings& findings) {
  std::vector<std::string> checks;
  for (const Finding& finding : findings) {
    if (finding.level == level) add_new_notes({finding.check}, checks);
  }
  return checks;
}

void add_answer(Report& report, const Findings& findings) {
  const std::vector<std::string> failed = checks_at(Level::failed, findings);
  const std::vector<std::string> warned = checks_at(Level::warning, findings);
  report.begin(Part::answer);
  if (!failed.empty()) {
    report.verdict("Do not measure on this box yet. What failed: " + all_of_text(failed) + ".",
                   Tone::failed);
    for (const Finding& finding : findings) {
      if (finding.level == Level::failed) report.item("To fix it: " + finding.remedy);
    }
  } else if (!warned.empty()) {
    report.verdict(
        "You can measure on this box, but the times may be off. See the warnings above about " +
            all_of_text(warned) + ".",
        Tone::act);
  } else {
    report.verdict("This box is fit to measure on.", Tone::fine);
  }
}

Report doctor_report(const Findings& findings, const RunFacts& facts) {
  Report report;
  for (const Finding& finding : findings) {
    Row row;
    row.add("check", finding.check);
    row.add("status", name_of(finding.level));
    row.add("detail", finding.detail);
    row.add("remedy", finding.remedy);
    row.add("backend", facts.backend_label());
    report.rows.add(std::move(row));
  }
  report.title(title(facts));
  report.checklist(report.rows);
  add_answer(report, findings);
  report.fields = fields_of(facts);
  report.add_fields({{"checks", report.rows}});
  return report;
}

Summary measure(const RankContext& context, const RunFacts& facts, const Case& item, int rounds) {
  PilotCalls pilots;
  return summarise(
      race_kernels(context, {item}, {.rounds = rounds, .check = item.has_collective()}, pilots)
          .front(),
      facts);
}

Case compute_only(const char* kernel) {
  return {.compute = parse_compute(kernel),
          .collective = CollectiveKind::none,
          .size = kMiB,
          .total = kMiB};
}

Finding time_the_stamps(const RankContext& context, const Case& item) {
  // Few enough to wait behind the gate, so that the host's pace plays no part.
  constexpr int kCalls = 24;
  const Program calls = calls_then_messages(item, {.calls = kCalls});
  Runner runner(context);
  runner.prepare(item, calls);
  runner.warm_up(item, calls);
  std::vector<double> stamp_us;
  std::vector<double> call_us;
  for (int pair = 0; pair < 25; ++pair) {
    const double plain = runner.measure(item, calls, Timing::at_ends, "plain").end_us();
    const double detailed = runner.measure(item, calls, Timing::every_launch, "detailed").end_us();
    stamp_us.push_back((detailed - plain) / (kCalls - 1));
    call_us.push_back(plain / kCalls);
  }
  return review_stamps(median(stamp_us), median(call_us));
}

void add_measured_checks(Findings& findings, const RankContext& context, const RunFacts& facts,
                         const Machine& machine) {
  const bool on_gpu = facts.backend == BackendKind::cuda;
  context.group.watchdog().begin("connecting the ranks");
  context.backend.connect();
  const Bytes size = on_gpu ? 16 * kMiB : 4 * kMiB;
  findings.push_back(review_all_reduce(
      measure(context, facts, {.size = size, .total = size}, kLeastRounds), facts.ranks));
  if (on_gpu) findings.push_back(review_transport(transports_of_all(context), machine));
  const Case control = compute_only(on_gpu ? "gemm:4096x4096x4096:fp16" : "gemm:384x384x384:fp32");
  findings.push_back(review_noise(measure(context, facts, control, 2 * kLeastRounds)));
  findings.push_back(time_the_stamps(
      context, compute_only(on_gpu ? "gemm:2048x2048x2048:fp16" : "gemm:96x96x96:fp32")));
}

}  // namespace

int run_doctor(const RankContext& context, const Plan& plan, const Machine& machine) {
  const RunFacts facts = facts_of(machine, plan.settings.backend, true);
  Findings findings = review_hardware(machine, facts.backend);
  std::ranges::copy(review_environment(machine, facts.backend), std::back_inserter(findings));
  Watchdog& watchdog = context.group.watchdog();
  const auto print = [&] {
    watchdog.set_last_words({});
    if (context.group.is_leader())
      print_report(doctor_report(findings, facts), plan.settings.format, plan.screen);
  };
  if (context.group.is_leader()) {
    // With a copy of the findings, since this thread may still be adding to them.
    watchdog.set_last_words([findings, facts, format = plan.settings.format, screen = plan.screen](
                                const std::string& what, const std::string& advice) mutable {
      findings.push_back({"measurements", Level::failed, what, advice});
      try {
        print_report(doctor_report(findings, facts), format, screen);
      } catch (const RunError& error) {  // the alarm must still follow
        print_notice(error.what());
      }
    });
  }
  try {
    if (any_failed(findings)) {
      findings.push_back(
          {"measurements", Level::skipped, "they cannot work until that is put right"});
    } else {
      add_measured_checks(findings, context, facts, machine);
    }
  } catch (const std::exception& error) {
    // What was found so far is often the explanation.
    findings.push_back(
        {"measurements", Level::failed, error.what(),
         "see the warnings above. For NCCL's own account, try NCCL_DEBUG=INFO overlap-bench run"});
    print();
    throw;
  }
  print();
  return any_failed(findings) ? kExitRunFailed : kExitDone;
}

}  // namespace overlap
