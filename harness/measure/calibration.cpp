#include "harness/measure/calibration.hpp"

#include <fmt/format.h>

#include <utility>

#include "harness/cases/axes.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/measure/stopping.hpp"

namespace overlap {
namespace {

/// The least of three runs, since noise only ever adds time.
double arm_us(const Group& group, ArmRunner& runner, const Work& work,
              Timing stamps = Timing::at_ends) {
  double least = std::numeric_limits<double>::max();
  for (int trial = 0; trial < 3; ++trial) {
    const double mine = runner.measure(work, stamps, "pilot").end_us();
    least = std::min(least, largest_over_ranks(group, mine));
  }
  return least;
}

/// How many bursts started before the work ended, or would have if the train had been long enough.
double bursts_beside_work(const Timeline& run, const Work& work) {
  if (run.load_end_us < run.end_us())
    return std::ceil(work.train.bursts * run.end_us() / run.load_end_us);
  const auto started = std::ranges::count_if(
      run.bursts, [&](const Interval& burst) { return burst.begin_us < run.end_us(); });
  return std::ceil(static_cast<double>(started) / work.load_streams);
}

}  // namespace

std::string pilot_key(const Case& item) {
  Case work;
  work.compute = item.compute;
  work.collective = item.collective;
  if (item.has_collective()) {
    work.total = item.total;
    work.dtype = item.dtype;
  }
  return case_name(work);
}

int run_pilot(const RankContext& context, ArmRunner& runner, const Work& whole) {
  const double least_us = context.backend.traits().least_compute_us;
  Work compute{.calls = 1};
  double compute_us = arm_us(context.group, runner, compute);
  while (compute_us < least_us / 8 && compute.calls < kMostCalls) {
    compute.calls *= 4;
    compute_us = arm_us(context.group, runner, compute);
  }
  const double comm_us = whole.messages.empty() ? 0 : arm_us(context.group, runner, whole);
  // A few calls run slower than many, while the caches fill, so a first answer comes out short.
  compute.calls = auto_calls(compute_us / compute.calls, comm_us, least_us);
  return auto_calls(arm_us(context.group, runner, compute) / compute.calls, comm_us, least_us);
}

double time_one_collective(const RankContext& context, const Case& item, Bytes bytes) {
  ArmRunner runner(
      context, {.collective = item.collective, .size = bytes, .total = bytes, .dtype = item.dtype});
  const Work work{.messages = cut_messages(item.collective, bytes, bytes, context.group.size())};
  runner.warm_up(work);
  return arm_us(context.group, runner, work);
}

int fit_repeats(const Group& group, ArmRunner& runner, const Work& work) {
  constexpr double kMostSlowdown = 8;
  const double alone_us = arm_us(group, runner, {.calls = work.calls});
  for (int repeats = 1;; repeats *= 2) {
    const Work longer = repeated(work, repeats);
    const Timeline run = runner.measure(longer, Timing::at_ends, "pilot");
    const double sent_us = work.replaces_collective() ? run.load_end_us : run.comm_end_us;
    // Calls that wait for every message, and not for one each, would never be outlasted.
    const bool enough =
        std::cmp_greater_equal(longer.releases(), work.calls) && sent_us > kMostSlowdown * alone_us;
    if (!group.any(sent_us < run.compute_end_us && !enough) ||
        2 * longer.releases() > kMostMessages)
      return repeats;
  }
}

double time_message_in_calls(const RankContext& context, ArmRunner& runner, const Work& work) {
  constexpr std::size_t kFewMessages = 32;
  constexpr std::size_t kEnoughMessages = 256;  // to get past those that wait behind the gate
  constexpr int kEnoughCalls = 16;
  if (work.calls == 0 || work.releases() <= kFewMessages ||
      context.group.any(!context.backend.traits().streams_have_own_queues)) {
    return 0;
  }
  const Work calls{.calls = std::min(work.calls, kEnoughCalls)};
  const double call_us = arm_us(context.group, runner, calls) / calls.calls;
  if (work.replaces_collective()) return work.train.length_us / call_us;
  Work sent{.messages = work.messages, .path = work.path};
  sent.messages.resize(std::min(work.messages.size(), kEnoughMessages));
  // Stamped, which is when the host has most to do.
  return arm_us(context.group, runner, sent, Timing::every_launch) /
         static_cast<double>(sent.messages.size()) / call_us;
}

bool fit_bursts(const Group& group, ArmRunner& runner, Work& work) {
  constexpr int kAttempts = 10;
  constexpr double kMostBursts = 16384;
  constexpr double kMargin = 1.15;
  work.train.bursts = 2;
  for (int attempt = 1;; ++attempt) {
    const Timeline run = runner.measure(work, Timing::every_launch, "load-fitting");
    const double shortfall = largest_over_ranks(group, kMargin * run.end_us() / run.load_end_us);
    const double beside_work = bursts_beside_work(run, work);
    const bool done = shortfall <= 1 || attempt == kAttempts || work.train.bursts == kMostBursts;
    // At least doubling: work that waits for each burst grows with the train, and hides the need.
    const double wanted = std::ceil(work.train.bursts * std::max(2.0, kMargin * shortfall));
    if (!done) work.train.bursts = static_cast<int>(std::min(kMostBursts, wanted));
    work.spare_pulses = static_cast<int>(std::max(0.0, work.train.bursts - beside_work));
    if (done) return shortfall <= kMargin;
  }
}

}  // namespace overlap
