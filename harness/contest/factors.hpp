// What a sweep varied, and what a job has where nobody sets it.
#pragma once

#include "harness/cases/axes.hpp"
#include "harness/figures/summary.hpp"

namespace overlap {

/// An axis, or one variable of the env axis.
struct Factor {
  const Axis* axis;
  std::string variable = {};
  /// What the user would otherwise run. A variable's is the value that the tool was started with,
  /// or "unset". A size has none.
  std::string default_value = {};

  std::string name() const { return variable.empty() ? axis->name : variable; }
  std::string value_in(const Case& item) const;
  bool is_default_in(const Case& item) const { return value_in(item) == default_value; }
  bool is_changed_in(const Case& item) const {
    return !default_value.empty() && !is_default_in(item);
  }
  void reset_in(Case& item) const;
  /// "max-ctas 8", "NCCL_ALGO=Ring".
  std::string text_in(const Case& item) const;
  /// Size is one too, but has no default.
  bool is_setting() const { return axis->role == AxisRole::setting && !is("size"); }
  bool is(std::string_view axis_name) const { return axis->name == axis_name; }

  bool operator==(const Factor& other) const { return name() == other.name(); }
};

using Factors = std::vector<Factor>;

/// Those in which the cases differ, in the order of the axes.
Factors varied_factors(const std::vector<Case>& cases, const Environment& shell);
Factors varied_factors(const std::vector<const Summary*>& cases);

/// The settings that a case does not leave at their defaults.
Factors changed_settings(const Summary& summary);

/// Those of the factors that the case changes.
Factors changed_in(Factors factors, const Case& item);

Case with_defaults_for(const Factors& factors, Case item);

/// The rivals, and after them the cases that let them be compared with doing nothing. Each
/// factor's default joins its values, and all the defaults are tried together.
std::vector<Case> joined_by_defaults(std::vector<Case> rivals, const Factors& factors);

/// Whether they hold so many settings that the sweep must be a list of changes to try, and no grid.
bool has_many_settings(const Factors& factors);

/// "size 4M, max-ctas 8".
std::string factors_text(const Factors& factors, const Case& item);

}  // namespace overlap
