#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/case.hpp"

namespace overlap::inline model {

/// The cases that have an axis: those of `run` and `explain`, those of `tune`, or all.
enum class AxisUse { sweep, replay, both };

/// One dimension of a sweep. Its flag, TOML key, CSV column and part of a case's name come from
/// here; its default is the one in Case.
struct Axis {
  std::string name;
  AxisUse use;
  std::string help;
  void (*set)(Case&, std::string_view);
  std::string (*get)(const Case&);
  /// Why this case's value changes nothing on that back end; nothing where it has an effect.
  std::optional<std::string> (*idle)(const Case&, BackendKind) = nullptr;
  std::string default_text = {};

  bool is_default(const Case& item) const { return get(item) == default_text; }
  bool is_for(bool replays) const { return use != (replays ? AxisUse::sweep : AxisUse::replay); }
};

const std::vector<Axis>& axes();
std::vector<std::string> axis_names();

/// Leaves out the axes that are at their default, so that adding an axis renames no case.
std::string case_name(const Case& item);

/// Cases that differ in size alone form a series, and share this name.
std::string series_name(const Case& item);

/// The series of a list of cases, in order of first appearance.
std::vector<std::vector<Case>> group_by_series(const std::vector<Case>& cases);

/// One line for each value that was set and changes nothing.
std::vector<std::string> idle_settings(const Case& item, BackendKind backend);

/// Those that the case has, and that its name shows.
using AxisValues = std::map<std::string, std::string>;
AxisValues axis_values(const Case& item);
Case case_from(const AxisValues& values);

}  // namespace overlap::inline model
