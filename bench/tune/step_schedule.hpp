#pragma once

#include "bench/policies/step.hpp"
#include "harness/measure/schedule.hpp"

namespace overlap {

/// The launches of each layer, as numbers that the caller gives meaning to.
using LayerCalls = std::vector<std::vector<std::size_t>>;

/// Any other task is launched as this plus its number.
inline constexpr std::size_t kFirstTask = SIZE_MAX / 2;

/// `forward` can be empty. In a detailed run the first calls are the layers' backward passes.
Schedule build_schedule(const TrainingStep& step, const LayerCalls& backward,
                        const LayerCalls& forward, Timing stamps);

/// Those layers, and nothing else.
Schedule layers_schedule(const LayerCalls& layers, Timing stamps);

}  // namespace overlap
