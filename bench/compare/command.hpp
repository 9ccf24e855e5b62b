#pragma once

#include "bench/compare/criteria.hpp"
#include "harness/config/option.hpp"

namespace overlap {

Command compare_command();

/// The flags that say what fails a gate, and their values. Throws InputError.
std::vector<Option> criteria_options();
Criteria criteria_of(const Invocation& invocation);

/// Prints the last folder against the others, and returns the exit code. Throws InputError.
int compare_folders(const std::vector<std::string>& paths, const Criteria& asked, Format format);

}  // namespace overlap
