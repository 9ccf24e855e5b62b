// What a sweep varied.
#pragma once

#include "harness/model/axes.hpp"
#include "harness/model/summary.hpp"

namespace overlap::inline model {

/// An axis, or one variable of the env axis.
struct Factor {
  const Axis* axis;
  std::string variable = {};

  std::string name() const { return variable.empty() ? axis->name : variable; }
  std::string value_in(const Case& item) const;
  /// A variable's default is to be unset. Size has none.
  bool is_default_in(const Case& item) const;
  /// "max-ctas 8", "NCCL_ALGO=Ring".
  std::string text_in(const Case& item) const;
  /// Size is one too, but has no default.
  bool is_setting() const { return axis->role == AxisRole::setting && !is("size"); }
  bool is(std::string_view axis_name) const { return axis->name == axis_name; }

  bool operator==(const Factor&) const = default;
};

using Factors = std::vector<Factor>;

/// Those in which the cases differ, in the order of the axes.
Factors varied_factors(const std::vector<const Summary*>& cases);

/// Whether they hold so many settings that the sweep must be a list of changes to try, and no grid.
bool has_many_settings(const Factors& factors);

/// "size 4M, max-ctas 8".
std::string factors_text(const Factors& factors, const Case& item);

}  // namespace overlap::inline model
