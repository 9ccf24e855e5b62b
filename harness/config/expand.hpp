#pragma once

#include "harness/config/product.hpp"

namespace overlap {

struct Expansion {
  std::vector<Case> cases;  // series by series, without repeats
  std::vector<std::string> notes;
};

/// Checks every sweep, also those meant for other machines.
void validate_sweeps(const std::vector<Sweep>& sweeps);

/// The cases of the sweeps that apply to this back end and rank count, with defaults filled in. A
/// setting that has several values gets its default among them.
Expansion expand_sweeps(const std::vector<Sweep>& sweeps, BackendKind backend, int ranks);

}  // namespace overlap
