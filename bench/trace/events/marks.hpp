#pragma once

#include <string_view>

#include "bench/trace/events/gpu_trace.hpp"

// The ranges and operators of a PyTorch trace that show how its job is parallel.
namespace overlap {

inline constexpr std::string_view kOptimizerStep = "Optimizer.step";
inline constexpr std::string_view kDdpForward = "DistributedDataParallel.forward";
inline constexpr std::string_view kFsdp2Forward = "FSDP::root_pre_forward";
/// Each is followed by the unit's module in brackets, unless that is the root.
inline constexpr std::string_view kUnitsBackwardBegins = "FSDP::pre_backward";
inline constexpr std::string_view kUnitsBackwardEnds = "FSDP::post_backward_reshard";

/// A chain is made of the first layer's matrix products, so only this many are kept.
inline constexpr std::size_t kMostProducts = 256;
inline bool is_matrix_product(std::string_view name) {
  return name == "aten::mm" || name == "aten::addmm";
}

inline bool is_mark_of_a_framework(std::string_view name) {
  return name == kGradientOperator || name == kDdpForward || name.starts_with(kFsdp2Forward) ||
         name.starts_with(kUnitsBackwardBegins) || name.starts_with(kUnitsBackwardEnds) ||
         name.starts_with(kOptimizerStep);
}

}  // namespace overlap
