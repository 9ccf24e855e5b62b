#include "bench/run/ranking.hpp"

#include <algorithm>

namespace overlap::inline run {
std::optional<Ranking> rank_sizes(const std::vector<Summary>& series) {
  std::vector<const Summary*> measured;
  for (const Summary& summary : series) {
    if (summary.status == Status::ok) measured.push_back(&summary);
  }
  if (measured.empty()) return std::nullopt;
  Ranking ranking;
  ranking.sizes = static_cast<int>(measured.size());
  ranking.best = std::ranges::min(
      measured, {}, [](const Summary* summary) { return (*summary)[&Figures::overlap_us].median; });
  for (const Summary* summary : measured) {
    // Noise can put a measured speed-up above the bound.
    for (const Figure figure : {&Figures::ideal_speedup, &Figures::speedup}) {
      const Estimate gain = (*summary)[figure];
      ranking.ideal_speedup = std::fmax(ranking.ideal_speedup, gain.median);
      ranking.ideal_speedup_hi = std::fmax(ranking.ideal_speedup_hi, gain.hi);
    }
    if (summary != ranking.best &&
        judge(paired_ratio(*summary, *ranking.best, &Figures::overlap_us)) != Verdict::above) {
      ranking.as_good.push_back(summary->item.size);
    }
  }
  return ranking;
}

}  // namespace overlap::inline run
