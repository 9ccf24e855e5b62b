#pragma once

#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "harness/base/clocks.hpp"
#include "harness/figures/figures.hpp"
#include "harness/measure/calibration.hpp"
#include "harness/measure/sustain.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// Watches how much of these CPUs goes to other processes, or to other virtual machines.
class OtherLoad {
 public:
  explicit OtherLoad(std::vector<int> cpus) : cpus_(std::move(cpus)) {}

  /// How many CPUs they have kept busy on average, since this was made.
  double cores() const;

 private:
  double seconds_of_others() const;

  std::vector<int> cpus_;
  Stopwatch since_;
  double at_first_ = seconds_of_others();
};

/// Writes a case's programs, as well as rounds of that depth need them. It puts what it chose into
/// the measurement, and throws Unsupported on all ranks or on none.
using Calibrate = std::function<Programs(Measurement&, Depth)>;

/// The runs of compute alone that one round has had. Cases that are measured in totals share them.
using RunsAlone = std::vector<std::pair<std::pair<KernelOptions, Program>, Timeline>>;

/// One case being measured. All ranks make the same calls.
class Trial {
 public:
  Trial(Runner& runner, const Method& method, const Case& item)
      : result{.item = item, .calls = item.calls}, runner_(runner), method_(method) {}

  /// Forgets any earlier rounds, and gets ready for those of that depth. False if that leaves the
  /// case skipped or failed.
  bool prepare(const Calibrate& calibrate, Depth depth);
  void skip(const std::string& reason);
  /// Adds a round, with its runs in an order drawn from `order`.
  void run_round(std::mt19937& order, RunsAlone& alone);
  /// One more overlapped run, on the slowest rank, which is not kept.
  double time_again_us() const;
  /// The overlapped or the serial run, as the rounds so far have timed it.
  BriefRun brief_run(Figure time) const;
  /// Observes which kernels ran, and checks the outputs.
  void finish();

  const Case& item() const { return result.item; }
  bool is_in() const { return result.status == Status::ok && result.stage == Stage::final; }

  Measurement result;

 private:
  RoundRuns run_each(std::mt19937& order, RunsAlone& alone) const;
  Timeline measure(const Program& program, Timing timing, std::string_view name) const;
  void check_outputs(bool is_warm_up);
  void add_kernel_notes();

  Runner& runner_;
  const Method& method_;
  Depth depth_ = Depth::operations;
  Programs programs_;
  bool events_cost_ = runner_.context.backend.traits().events_cost_time;
  std::vector<Timeline> detailed_runs_;
  std::optional<OtherLoad> other_load_;  // where the work runs on CPUs
};

}  // namespace overlap
