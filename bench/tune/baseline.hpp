#pragma once

#include "harness/cases/axes.hpp"

namespace overlap {

/// The same job under a framework with nothing set.
inline Case baseline_of(const Case& item, PolicyKind policy) {
  Case baseline{.policy = {policy},
                .update = item.update == Update::none ? Update::none : Update::at_end};
  copy_axes(item, baseline, [](const Axis& axis) { return axis.is_shared(); });
  return baseline;
}

inline bool is_default(const Case& item) { return item == baseline_of(item, item.policy.kind); }

}  // namespace overlap
