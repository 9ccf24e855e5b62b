#include "bench/results/heading.hpp"

#include <fmt/format.h>

namespace overlap {

Fields fields_of(const RunFacts& facts) {
  return {{"backend", name_of(facts.backend)},
          {"simulated", facts.simulated},
          {"ranks", facts.ranks},
          {"processor", facts.processor}};
}

std::string title(const RunFacts& facts) {
  return title(facts, counted(static_cast<std::size_t>(facts.ranks), "rank"));
}

std::string title(const RunFacts& facts, const std::string& ranks) {
  return fmt::format("{} back end{}, {} on {}{}", name_of(facts.backend),
                     facts.simulated ? " (simulated)" : "", ranks, facts.processor,
                     facts.backend == BackendKind::host
                         ? ". These are CPU figures, and say nothing about GPUs."
                         : "");
}

Report report_on(const RunFacts& facts, const std::vector<std::string>& notes) {
  Report report;
  report.heading(title(facts));
  report.items(notes);
  report.fields = fields_of(facts);
  report.add_fields({{"notes", notes}});
  return report;
}

}  // namespace overlap
