#pragma once

#include "harness/config/settings.hpp"

namespace overlap {

inline constexpr std::size_t kMostCases = 10000;

/// What to offer in the place of a command that needs a GPU.
inline constexpr const char* kRunsAnywhere = "overlap-bench run quick --backend host";

/// Throws InputError for more than kMostCases.
void require_room(std::size_t cases);

std::vector<std::string> size_series(Bytes first, Bytes last, Bytes factor);

/// Every combination of the entries' values.
std::vector<Case> product(const Entries& entries);

/// The sweeps for this back end and rank count. Adds their notes. Throws InputError if there is
/// none.
std::vector<Sweep> sweeps_that_apply(const std::vector<Sweep>& sweeps, BackendKind backend,
                                     int ranks, std::vector<std::string>& notes);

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
