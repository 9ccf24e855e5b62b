#include "harness/results/heading.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace overlap::inline results {

Json json_heading(const RunFacts& facts) {
  return {{"backend", name_of(facts.backend)},
          {"simulated", facts.simulated},
          {"ranks", facts.ranks},
          {"processor", facts.processor}};
}

std::string title(const RunFacts& facts) {
  return fmt::format(
      "{} back end{}, {} on {}{}", name_of(facts.backend), facts.simulated ? " (simulated)" : "",
      counted(static_cast<std::size_t>(facts.ranks), "rank"), facts.processor,
      facts.backend == BackendKind::host ? ". These are CPU figures, and say nothing about GPUs."
                                         : "");
}

}  // namespace overlap::inline results
