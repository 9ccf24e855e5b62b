#include "harness/fusion/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace overlap {
namespace {

// Below this coverage the time lost is mostly noise.
constexpr double kLeastCoverage = 0.05;
// Compute that is blocked outright still has to end in the simulation.
constexpr double kMostShareLost = 0.999;

bool is_measured(const Summary& summary) {
  return summary.status == Status::ok && !summary.rounds.empty();
}

Case settings_of(Case item) {
  item.compute = NoCompute{};
  item.size = item.total = 0;
  item.calls = kAutoCalls;
  item.load = {};
  return item;
}

}  // namespace

void Contention::add(const Summary& summary, double size, double bytes_sent) {
  if (summary.item.has_load() || !(summary[&Figures::coverage].median >= kLeastCoverage)) return;
  // compute_slowdown would not do: it also counts the parts of a call that met no collective.
  std::vector<double> shares;
  std::vector<double> delays;
  for (const Figures& round : summary.rounds) {
    const double lost_us = round.compute_lost_us;
    shares.push_back(lost_us / (round.coverage * (round.compute_us + lost_us)));
    delays.push_back((round.comm_slowdown - 1) * round.comm_us / bytes_sent);
  }
  if (!applies(median(shares))) return;
  Point& point = points_[size];
  point.shares_lost.push_back(std::clamp(median(shares), 0.0, kMostShareLost));
  point.delays_us_per_byte.push_back(std::fmax(median(delays), 0));
}

double Contention::at(Bytes bytes, std::vector<double> Point::* values) const {
  std::map<double, double> curve;
  for (const auto& [size, point] : points_) curve[std::log(size)] = median(point.*values);
  return interpolate(curve, std::log(static_cast<double>(bytes)));
}

Slowdowns Contention::beside(Bytes bytes, double solo_us) const {
  if (!known()) return {};
  // A collective waits as long for its share of the processor on a fast link as on a slow one.
  const double delay_us = at(bytes, &Point::delays_us_per_byte) * static_cast<double>(bytes);
  return {.compute = 1 / (1 - at(bytes, &Point::shares_lost)), .comm = 1 + delay_us / solo_us};
}

std::vector<Summary> like_the_first(const std::vector<Summary>& summaries, std::size_t& left_out) {
  std::vector<Summary> kept;
  for (const Summary& summary : summaries) {
    const Case& item = summary.item;
    if (!is_measured(summary) || item.collective != CollectiveKind::all_reduce) continue;
    if (kept.empty() || settings_of(item) == settings_of(kept[0].item)) {
      kept.push_back(summary);
    } else {
      ++left_out;
    }
  }
  return kept;
}

Link link_of(const std::vector<Summary>& summaries, int ranks) {
  std::map<Bytes, std::vector<double>> times_us;
  for (const Summary& summary : summaries) {
    const Bytes size = std::min(summary.item.size, summary.item.total);
    const double collectives = static_cast<double>(summary.item.total) / static_cast<double>(size);
    times_us[size].push_back(summary[&Figures::comm_us].median / collectives);
  }
  return {times_us, ranks};
}

std::vector<double> layer_times(const Model& model, const std::vector<Summary>& summaries) {
  std::map<std::string, std::vector<double>> calls_us;
  for (const Summary& summary : summaries) {
    if (!is_measured(summary) || !summary.item.has_compute()) continue;
    calls_us[format_compute(summary.item.compute)].push_back(summary[&Figures::compute_us].median /
                                                             summary.calls);
  }
  std::vector<double> times_us;
  for (const Layer& layer : model) {
    times_us.push_back(std::fmax(layer.time_us, 0));
    for (const ComputeSpec& kernel : layer.compute) {
      const double call_us = median(calls_us[format_compute(kernel)]);
      if (!applies(call_us)) {
        throw InputError(fmt::format(
            "no time is known for {} in '{}'; give the model time_us, or give --profile the result "
            "folder of `tune` on this model",
            format_compute(kernel), layer.name));
      }
      times_us.back() += call_us;
    }
  }
  return times_us;
}

}  // namespace overlap
