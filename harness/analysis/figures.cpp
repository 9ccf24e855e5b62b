#include "harness/analysis/figures.hpp"

#include <algorithm>
#include <functional>

namespace overlap {

Figures figures_of(const Round& round) {
  const auto over_ranks = [&](auto field) {
    std::vector<double> values;
    for (const Sample& sample : round) values.push_back(std::invoke(field, sample));
    return values;
  };
  const auto largest = [&](auto field) { return percentile(over_ranks(field), 1); };
  const auto average = [&](auto field) { return mean(over_ranks(field)); };

  Figures figures;
  const double compute = figures.compute_us = largest(&Sample::compute_us);
  const double comm = figures.comm_us = largest(&Sample::comm_us);
  const double serial = figures.serial_us = largest(&Sample::serial_us);
  const double overlap = figures.overlap_us = largest(&Sample::overlap_us);
  figures.compute_lost_us = largest(&Sample::overlap_compute_us) - compute;
  figures.lane_slowdown = largest(&Sample::overlap_compute_us) / compute;
  figures.coverage = average(&Sample::coverage);
  figures.compute_slowdown =
      average([](const Sample& s) { return s.met_call_us / s.solo_call_us; });
  figures.comm_slowdown =
      average([](const Sample& s) { return s.met_message_us / s.solo_message_us; });
  figures.speedup = serial / overlap;
  if (applies(compute) && applies(comm)) {
    figures.hidden = (compute + comm - overlap) / std::min(compute, comm);
    figures.ideal_speedup = serial / std::max(compute, comm);
  }
  figures.stamp_ratio = largest(&Sample::stamped_overlap_us) / overlap;
  figures.load_achieved = average(&Sample::load_achieved);
  figures.call_us = average(&Sample::solo_call_us);
  figures.message_us = average(&Sample::solo_message_us);
  figures.met_coverage = average(&Sample::met_coverage);
  figures.blocked_calls = largest(&Sample::blocked_calls);
  figures.starved = largest(&Sample::starved);
  return figures;
}

std::vector<Figures> figures_of(const std::vector<Round>& rounds) {
  std::vector<Figures> figures;
  for (const Round& round : rounds) figures.push_back(figures_of(round));
  return figures;
}

Estimate estimate(const std::vector<Figures>& rounds, Figure figure) {
  std::vector<double> values;
  for (const Figures& round : rounds) values.push_back(round.*figure);
  return estimate(std::move(values));
}

}  // namespace overlap
