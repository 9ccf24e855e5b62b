#pragma once

#include <span>

#include "harness/config/settings.hpp"

namespace overlap {

/// What may stand after `words`, one a line; the last word is the one being typed. The line
/// ":files" adds the user's own files. packaging/completion.bash keeps those that match.
std::string completions(const Commands& commands, std::span<const std::string> words);

/// overlap-bench(1), in roff.
std::string man_page(const Commands& commands);

}  // namespace overlap
