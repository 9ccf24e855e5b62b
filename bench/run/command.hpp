#pragma once

#include <memory>

#include "bench/session/start.hpp"
#include "harness/config/settings.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Writes the files of a folder with parts, and returns the report to print.
using PublishParts = Report (*)(const std::string& folder);

/// How `run` serves a gate: the flags for that, and what they ask for. `open` throws InputError.
struct Gating {
  std::vector<Option> options;
  std::unique_ptr<Gate> (*open)(const Invocation&);
};

Command run_command(PublishParts publish, const Gating& gating);

}  // namespace overlap
