#include "harness/measure/stopping.hpp"

#include <algorithm>
#include <bit>

#include "harness/figures/figures.hpp"

namespace overlap {

int auto_calls(double call_us, double collective_us, double least_us) {
  constexpr double kLeastCalls = 8;  // or paced messages would have few calls to run beside
  const double wanted = std::ceil(std::max(2 * collective_us, least_us) / call_us);
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<double>(wanted, kLeastCalls, kMostCalls))));
}

bool is_precise(const std::vector<Round>& rounds, double precision) {
  const std::vector<Figures> figures = figures_of(rounds);
  return std::ranges::all_of(
      std::array{&Figures::compute_slowdown, &Figures::comm_slowdown, &Figures::speedup},
      [&](Figure figure) {
        const Estimate ratio = estimate_of(figures, figure);
        return ratio.count == 0 || is_within(ratio, precision);
      });
}

int expected_rounds(const Method& method, int done, double spent_s, bool precise) {
  constexpr double kMostRounds = 500;  // bounds the samples kept of very short cases
  if (method.rounds > 0) return method.rounds;
  const double affordable = precise ? 0 : std::floor(done * method.budget_s / spent_s);
  return std::max({method.least_rounds, done, static_cast<int>(std::min(affordable, kMostRounds))});
}

}  // namespace overlap
