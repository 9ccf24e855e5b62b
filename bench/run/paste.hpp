#pragma once

#include "bench/run/decision.hpp"

namespace overlap::inline run {

/// What gives a job the case's settings, other than its size or policy. Each line is for the shell
/// or for PyTorch, or is a comment in both.
std::vector<std::string> setting_lines(const Case& item, BackendKind backend);

/// For the pick. Empty if there is none, or if no setting was shown to matter.
std::vector<std::string> lines_for(const Contest& contest, const RunFacts& facts);

/// The shell's lines, then Python's. A block that mixes the two could be pasted nowhere.
std::vector<std::string> by_language(const std::vector<std::string>& lines);

}  // namespace overlap::inline run
