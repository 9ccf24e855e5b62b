#include "harness/measure/sustain.hpp"

#include "harness/base/clocks.hpp"

namespace overlap {
namespace {

constexpr double kSliceUs = 250'000;  // between two looks at the clock, and for the timed runs
constexpr int kLeastSlices = 3, kMostSlices = 20;
constexpr double kSteadyClock =
    0.998;  // a clock at this share of its last reading has stopped falling
constexpr int kTimedRuns = 10;
/// A single run this long lets the clock settle, and so needs no sustained run.
constexpr double kSustainedUs = (kLeastSlices + 1) * kSliceUs;

struct Pass {
  double slowdown, clock_mhz;
  bool is_held_back;
};

/// Repeats the run for that long. The leader's clock ends it on all ranks at once, and is asked so
/// seldom that the GPU gets no rest.
void keep_up(const Group& group, const BriefRun& run, double length_us) {
  constexpr double kBetweenQuestionsUs = 12'500;
  constexpr double kShortestRunUs = 250;  // to enqueue and to wait for, on a slow host
  const int repeats =
      static_cast<int>(std::ceil(kBetweenQuestionsUs / std::max(run.usual_us, kShortestRunUs)));
  const Stopwatch spent;
  while (!group.any(group.is_leader() && spent.us() >= length_us)) {
    for (int i = 0; i < repeats; ++i) run.untimed();
  }
}

void await_steady_clock(const RankContext& context, const BriefRun& run) {
  double before_mhz = kNone;
  for (int slice = 1; slice <= kMostSlices; ++slice) {
    keep_up(context.group, run, kSliceUs);
    const double clock_mhz =
        mean_over_ranks(context.group, context.backend.device_state().clock_mhz);
    if (slice >= kLeastSlices && !(clock_mhz < kSteadyClock * before_mhz)) return;
    before_mhz = clock_mhz;
  }
}

/// Without NVML there is no telling, and only the times can show it.
bool may_be_held_back(const DeviceState& state) {
  return !applies(state.throttle) ||
         !throttle_reasons(static_cast<unsigned>(state.throttle)).empty();
}

Pass run_pass(const RankContext& context, const BriefRun& run) {
  await_steady_clock(context, run);
  const int count = std::clamp(static_cast<int>(kSliceUs / run.usual_us / 2), 1, kTimedRuns);
  std::vector<double> times_us;
  std::vector<double> clocks_mhz;
  bool is_held_back = false;
  for (int i = 0; i < count; ++i) {
    if (i > 0) keep_up(context.group, run, kSliceUs / count - run.usual_us);
    const Timeline timeline = run.timed();
    times_us.push_back(timeline.end_us());
    clocks_mhz.push_back(timeline.device.clock_mhz);
    is_held_back = is_held_back || may_be_held_back(timeline.device);
  }
  return {median(largest_over_ranks(context.group, times_us)) / run.usual_us,
          mean_over_ranks(context.group, median(clocks_mhz)), context.group.any(is_held_back)};
}

/// As summary.csv holds it, so that a saved folder gives the same answer.
double as_saved(double ratio) { return std::round(ratio * 1e4) / 1e4; }

}  // namespace

std::vector<SustainedRun> sustain(const RankContext& context, const std::vector<BriefRun>& runs) {
  if (context.backend.traits().sms == 0 || runs.front().usual_us >= kSustainedUs) return {};
  std::vector<Pass> first;
  for (const BriefRun& run : runs) {
    first.push_back(run_pass(context, run));
    if (!first.front().is_held_back) return {};
  }
  // Backwards, so that a GPU that is still warming up counts against all alike.
  std::vector<SustainedRun> results(runs.size());
  for (std::size_t i = runs.size(); i-- > 0;) {
    const Pass second = run_pass(context, runs[i]);
    const auto [lo, hi] = std::minmax({first[i].slowdown, second.slowdown});
    results[i] = {{as_saved((lo + hi) / 2), as_saved(lo), as_saved(hi)},
                  std::round((first[i].clock_mhz + second.clock_mhz) / 2)};
  }
  return results;
}

}  // namespace overlap
