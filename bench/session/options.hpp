#pragma once

#include "harness/config/option.hpp"
#include "harness/config/request.hpp"

namespace overlap {

// What the commands that measure share in their help.

inline Operands config_operand() { return {"CONFIG", "TOML sweeps or a CSV case list", true}; }

std::string measuring_footer(std::string_view examples);

/// The flags of `run` and `explain`.
std::vector<Option> sweep_options(const Option& ranks);

/// `settings`, --dry-run and --resume, and the axes of a replayed step or of a sweep.
std::vector<Option> measuring_options(std::vector<Option> settings, SchemeFamily family);

/// A config can hold axes that the command has no flag for. Throws InputError.
void require_axes_of(SchemeFamily family, const std::vector<Sweep>& sweeps);

}  // namespace overlap
