#pragma once

#include <map>

#include "harness/core/machine.hpp"
#include "harness/core/plan.hpp"

namespace overlap {

inline constexpr int kFormatVersion = 1;

/// manifest.json: what was asked for, and on what.
struct Manifest {
  std::string command;
  std::string created;
  BackendKind backend = BackendKind::host;
  Method method;
  std::vector<std::string> notes;
  Machine machine;
  std::vector<Case> cases;
  std::map<std::string, int> pilot_calls;
};

Manifest make_manifest(const Plan& plan, const Machine& machine);
std::string manifest_text(const Manifest& manifest);
/// Throws InputError.
Manifest parse_manifest(const std::string& text);

/// Why results of `now` must not be added to those of `saved`, or empty.
std::string why_not_resumable(const Manifest& saved, const Manifest& now);

}  // namespace overlap
