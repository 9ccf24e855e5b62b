#pragma once

#include <memory>
#include "bench/run/scaling.hpp"
#include "harness/config/option.hpp"

namespace overlap {

/// How `run` serves a gate: the flags for that, and what they ask for. `open` throws InputError.
struct Gating {
  std::vector<Option> options;
  std::unique_ptr<Gate> (*open)(const Invocation&);
};

Command run_command(PublishParts publish, const Gating& gating);

}  // namespace overlap
