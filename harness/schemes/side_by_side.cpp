// Calls of one kernel beside collectives whose output they do not need.

#include <algorithm>

#include "harness/cases/case.hpp"

namespace overlap {
namespace {

/// One thread feeds both streams, and a message that it cannot enqueue yet holds up the calls
/// behind it. So a message that will start beside call 10 comes after call 20, which leaves compute
/// work until the message takes twice as long as alone. The lead is bounded, as the queues are.
double calls_ahead_of(std::size_t message, const Sizing& sizing) {
  constexpr double kMostLead = 128;
  const double beside = static_cast<double>(message) * sizing.calls_per_message;
  return beside + std::min(beside, kMostLead);
}

/// Paced, 3 messages beside 10 calls wait for calls 4, 7 and 10. Otherwise none waits.
template <bool IsPaced>
Program side_by_side(const Case& item, const Sizing& sizing) {
  const auto all_calls = static_cast<std::size_t>(sizing.calls);
  const std::size_t all_messages = sizing.messages.size();
  const std::size_t lead = item.order.compute_first ? 1 : 0;
  Program program;
  if (all_calls > 0) program.define_call(item.compute);
  std::vector<std::size_t> calls;
  const auto enqueue_calls = [&](std::size_t count) {
    while (calls.size() < std::min(count, all_calls)) calls.push_back(program.add_call(0));
  };
  for (std::size_t i = 0; i < all_messages; ++i) {
    const std::size_t awaited = IsPaced ? divide_up((i + 1) * all_calls, all_messages) : 0;
    enqueue_calls(static_cast<std::size_t>(std::ceil(calls_ahead_of(i, sizing))));
    // With nothing known of their times, the two streams are fed in proportion.
    const bool in_proportion = !IsPaced && sizing.calls_per_message == 0;
    enqueue_calls(in_proportion ? divide_up(i * all_calls + lead, all_messages) : awaited + lead);
    program.add_collective(transfer_of(item, sizing.messages[i]),
                           awaited > 0 ? std::optional(calls[awaited - 1]) : std::nullopt);
  }
  enqueue_calls(all_calls);
  return program;
}

const Registered<Scheme> kPacedScheme(
    {.name = kPaced.name,
     .place = 1,
     .help = "paced (default): each after its share of the kernel calls, as in a backward pass",
     .overlapped = side_by_side<true>});

const Registered<Scheme> kAtOnceScheme({.name = kAtOnce.name,
                                        .place = 2,
                                        .help = "at-once: all are queued at the start",
                                        .overlapped = side_by_side<false>,
                                        .starts_together = true});

// Calibration repeats its messages until they outlast the calls.
const Registered<Scheme> kThroughoutScheme({.name = kThroughout.name,
                                            .place = 3,
                                            .help = "throughout: repeated until the kernels finish",
                                            .overlapped = side_by_side<false>,
                                            .starts_together = true});

}  // namespace
}  // namespace overlap
