#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/figures/summary.hpp"

namespace overlap {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The message of the InputError that `action` throws.
template <typename Action>
std::string complaint(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

inline Case gemm_case(Bytes size = kMiB) {
  return {.compute = parse_compute("gemm:64x64x64:fp32"), .size = size, .total = 16 * kMiB};
}

/// C = 100, M = 40, S = 140; calls take 1.5 times as long beside the collective.
inline Sample sample_with_overlap(double overlap_us) {
  return {.compute_us = 100,
          .comm_us = 40,
          .serial_us = 140,
          .overlap_us = overlap_us,
          .overlap_compute_us = 105,
          .stamped_overlap_us = overlap_us,
          .solo_call_us = 10,
          .met_call_us = 15,
          .solo_message_us = 40,
          .met_message_us = 44,
          .coverage = 0.4,
          .met_coverage = 0.8,
          .blocked_calls = 0,
          .starved = 0,
          .call_times_us = {10, 15}};
}

inline Measurement steady(const Case& item, const Sample& sample, std::size_t rounds = 10) {
  return {.item = item, .calls = 10, .rounds = std::vector<Round>(rounds, {sample, sample})};
}

inline const RunFacts kTwoHostRanks{
    .backend = BackendKind::host, .ranks = 2, .processor = "Test CPU"};

/// Two healthy ranks on one box.
inline Machine two_gpus() {
  Machine machine;
  for (const int rank : {0, 1}) {
    const std::vector<std::string> other = {rank == 0 ? "b" : "a"};
    machine.push_back(
        {.rank = rank,
         .host = "box",
         .cpu = {"Test CPU", {2 * rank, (2 * rank) + 1}, 2, {rank}},
         .device = {"Test GPU", rank == 0 ? "a" : "b", "9.0", 132, rank, 0, other, other},
         .versions = {{"nccl", "2.28.9"}}});
  }
  return machine;
}

}  // namespace overlap
