#pragma once

#include <span>
#include "harness/config/option.hpp"

namespace overlap {

/// What may stand after `words`, one a line; the last word is the one being typed. The line
/// ":files" adds the user's own files. packaging/completion.bash keeps those that match.
std::string completions(const Commands& commands, std::span<const std::string> words);

}  // namespace overlap
