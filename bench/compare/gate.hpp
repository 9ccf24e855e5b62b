#pragma once

#include <memory>
#include "bench/session/workers.hpp"
#include "harness/config/settings.hpp"

// What `run` does for a gate: it records a baseline, or measures against one.
namespace overlap {

std::vector<Option> gate_options();

/// Throws InputError, so that a bad baseline is refused before anything is measured.
std::unique_ptr<Gate> open_gate(const Invocation& invocation);

}  // namespace overlap
