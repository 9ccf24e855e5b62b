#include "bench/accuracy/bare_loops.hpp"

#include <benchmark/benchmark.h>

#include <sstream>

#include "harness/figures/summary.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/measure/race.hpp"
#include "harness/output/console.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {
namespace {

constexpr const char* kUsage =
    "usage: solo SPEC CALLS | all-reduce SIZE spin|sleep | more-work SPEC BUDGET, then any "
    "--benchmark_ flags";

using Repetition = std::function<void(benchmark::State&)>;

/// The iteration's time is the bare loop's, and `ratio` the harness's over it.
Repetition paired(const Group& group, const std::function<double()>& bare_us,
                  const std::function<double()>& harness_us) {
  return [&group, bare_us, harness_us, bare_first = false](benchmark::State& state) mutable {
    bare_first = !bare_first;
    const double early = largest_over_ranks(group, bare_first ? bare_us() : harness_us());
    const double late = largest_over_ranks(group, bare_first ? harness_us() : bare_us());
    while (state.KeepRunning()) state.SetIterationTime((bare_first ? early : late) / 1e6);
    state.counters["ratio"] = bare_first ? late / early : early / late;
  };
}

Repetition solo(const RankContext& context, const BareLoops& loops, const ComputeSpec& spec,
                int calls) {
  const Case item{.compute = spec, .collective = CollectiveKind::none};
  const Program program = calls_then_messages(item, {.calls = calls});
  const auto runner = std::make_shared<Runner>(context);
  runner->prepare(item, program);
  return paired(
      context.group,
      [&loops, runner, item, calls] {
        return loops.calls_us(runner->workspace().workload(item, item.compute), calls);
      },
      [runner, item, program] {
        runner->warm_up(item, calls_then_messages(item, {.calls = 1}));
        return runner->measure(item, program, Timing::at_ends, "compute").end_us();
      });
}

Repetition all_reduce(const RankContext& context, const BareLoops& loops, Bytes size,
                      Progress progress) {
  const Case item{.size = size, .total = std::max(4 * size, 32 * kMiB), .progress = progress};
  const Program program = calls_then_messages(
      item, {.messages = cut_messages(item.collective, size, item.total, context.group.size())});
  const auto runner = std::make_shared<Runner>(context);
  runner->prepare(item, program);
  runner->warm_up(item, program);
  std::vector<CollectiveCall> calls;
  for (const Transfer& transfer : program.transfers)
    calls.push_back(runner->workspace().call_for({.progress = Progress::spin}, transfer));
  return paired(
      context.group,
      [&context, &loops, calls] {
        context.group.start_together();
        return loops.collectives_us(calls);
      },
      [runner, item, program] {
        return runner->measure(item, program, Timing::at_ends, "comm").end_us();
      });
}

constexpr int kCallsPerExtra = 20;

/// Stands where a load would, to event the overlap run.
class Switch final : public Load {
 public:
  explicit Switch(int& until_extra) : until_extra_(until_extra) {}
  int streams() const override { return 0; }
  void prepare(const std::vector<Burst>& /*bursts*/) override { until_extra_ = kCallsPerExtra; }
  double finish(const Timeline& /*timeline*/) override { return until_extra_ = 0; }

 private:
  int& until_extra_;
};

/// In the overlap run, one call of twenty runs twice.
class Padded final : public Workload {
 public:
  Padded(std::unique_ptr<Workload> plain, int& until_extra)
      : plain_(std::move(plain)), until_extra_(until_extra) {}
  void launch() override {
    plain_->launch();
    if (until_extra_ == 1) plain_->launch();
    if (until_extra_ > 0) --until_extra_;
  }
  void poison_outputs() override { plain_->poison_outputs(); }
  std::string find_error() const override { return plain_->find_error(); }

 private:
  std::unique_ptr<Workload> plain_;
  int& until_extra_;
};

/// A whole case with adaptive stopping. `detected` is whether it was called slower.
Repetition more_work(const RankContext& context, const ComputeSpec& spec, double budget_s) {
  return [&context, spec, method = Method{.budget_s = budget_s}](benchmark::State& state) mutable {
    int until_extra = 0;
    const Kernels kernels{[&](const ComputeSpec& wanted, const KernelOptions& options) {
                            return std::make_unique<Padded>(
                                context.kernels.make_workload(wanted, options), until_extra);
                          },
                          [&](const LoadSpec& /*spec*/, bool /*replaces_collective*/) {
                            return std::make_unique<Switch>(until_extra);
                          }};
    const Case item{.compute = spec,
                    .collective = CollectiveKind::none,
                    .size = kMiB,
                    .total = kMiB,
                    .calls = kCallsPerExtra,
                    .load = {LoadKind::cpu, 1}};
    PilotCalls pilots;
    ++method.seed;
    const Summary summary = summarise(
        race_kernels({context.group, context.backend, kernels}, {item}, method, pilots).front(),
        {});
    if (summary.status != Status::ok) throw RunError(summary.reason);
    while (state.KeepRunning()) state.SetIterationTime(summary[&Figures::overlap_us].median / 1e6);
    state.counters["ratio"] = summary[&Figures::compute_slowdown].median;
    state.counters["detected"] =
        judge(summary[&Figures::compute_slowdown]) == Verdict::above ? 1 : 0;
  };
}

Repetition repetition_for(const std::vector<std::string>& words, const RankContext& context,
                          const BareLoops& loops) {
  if (words[0] == "all-reduce")
    return all_reduce(context, loops, parse_bytes(words[1]), parse_name<Progress>(words[2]));
  if (words[0] == "more-work")
    return more_work(context, parse_compute(words[1]), parse_seconds(words[2]));
  if (words[0] != "solo") throw InputError(kUsage);
  return solo(context, loops, parse_compute(words[1]),
              static_cast<int>(parse_integer(words[2], 1, kMostCalls)));
}

void run(const std::vector<std::string>& words, const Group& group, const BareProgram& program) {
  program.loaded.backend->connect();
  const RankContext context{group, *program.loaded.backend, program.loaded.kernels};
  const Repetition repetition = repetition_for(words, context, program.loops);
  // One iteration, so that every rank makes the same calls.
  benchmark::RegisterBenchmark(join(words, "/").c_str(),
                               [&](benchmark::State& state) { repetition(state); })
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond)
      ->Iterations(1);
  std::ostringstream ignored;
  benchmark::ConsoleReporter silent;
  silent.SetOutputStream(&ignored);
  silent.SetErrorStream(&ignored);
  benchmark::RunSpecifiedBenchmarks(group.is_leader() ? nullptr : &silent);
}

}  // namespace

int bare_main(int argc, char** argv, BareProgram (*make)(const Group&)) {
  benchmark::Initialize(&argc, argv);
  Watchdog watchdog(Settings{}.timeout_s, [](const std::string& what) {
    print_notice(what);
    std::_Exit(kExitRunFailed);
  });
  try {
    if (argc != 4) throw InputError(kUsage);
    const Group group(watchdog);
    run({argv + 1, argv + argc}, group, make(group));
    group.finish();
    return kExitDone;
  } catch (const InputError& error) {
    print_notice(error.what());
    return kExitBadInput;
  } catch (const std::exception& error) {
    print_notice(error.what());
    std::_Exit(kExitRunFailed);  // exit handlers could wait for the failed device
  }
}

}  // namespace overlap
