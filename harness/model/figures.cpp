#include "harness/model/figures.hpp"

#include <algorithm>
#include <functional>

namespace overlap::inline model {
namespace {

/// The figures that are a field of the samples, averaged over ranks.
constexpr std::pair<Figure, double Sample::*> kAverages[] = {
    {&Figures::coverage, &Sample::coverage},
    {&Figures::load_achieved, &Sample::load_achieved},
    {&Figures::call_us, &Sample::solo_call_us},
    {&Figures::message_us, &Sample::solo_message_us},
    {&Figures::met_message_us, &Sample::met_message_us},
    {&Figures::met_coverage, &Sample::met_coverage},
    {&Figures::in_flight_us, &Sample::in_flight_us},
    {&Figures::stall_us, &Sample::stall_us},
    {&Figures::collective_cpu_us, &Sample::collective_cpu_us},
    {&Figures::solo_to_host_us, &Sample::solo_to_host_us},
    {&Figures::solo_reduce_us, &Sample::solo_reduce_us},
    {&Figures::solo_to_device_us, &Sample::solo_to_device_us},
    {&Figures::to_host_us, &Sample::to_host_us},
    {&Figures::reduce_us, &Sample::reduce_us},
    {&Figures::to_device_us, &Sample::to_device_us},
    {&Figures::compute_clock_mhz, &Sample::compute_clock_mhz},
    {&Figures::overlap_clock_mhz, &Sample::overlap_clock_mhz},
    {&Figures::compute_power_w, &Sample::compute_power_w},
    {&Figures::overlap_power_w, &Sample::overlap_power_w}};

/// Samples of method 1 do not have the waiting, and so cannot leave it out.
double in_flight_without_waiting(const Sample& sample) {
  return sample.in_flight_us - std::fmax(sample.rank_wait_us, 0);
}

double comm_slowdown_of(const Sample& sample) {
  if (applies(sample.last_solo_message_us))
    return sample.last_met_message_us / sample.last_solo_message_us;
  // A replayed step's messages count together.
  return (sample.met_message_us - std::fmax(sample.rank_wait_us, 0)) / sample.solo_message_us;
}

double rank_with_least(const Round& round, double Sample::* field) {
  if (!applies(round.front().*field)) return kNone;
  return static_cast<double>(std::ranges::min_element(round, {}, field) - round.begin());
}

double throttle_on_any(const Round& round) {
  if (!applies(round.front().overlap_throttle)) return kNone;
  unsigned mask = 0;
  for (const Sample& sample : round)
    mask |= static_cast<unsigned>(std::clamp(std::fmax(sample.overlap_throttle, 0), 0.0, 65535.0));
  return mask;
}

}  // namespace

Figures figures_of(const Round& round) {
  const auto over_ranks = [&](auto field) {
    std::vector<double> values;
    for (const Sample& sample : round) values.push_back(std::invoke(field, sample));
    return values;
  };
  const auto largest = [&](auto field) { return percentile(over_ranks(field), 1); };
  const auto least = [&](auto field) { return percentile(over_ranks(field), 0); };
  const auto average = [&](auto field) { return mean(over_ranks(field)); };

  Figures figures;
  for (const auto& [figure, field] : kAverages) figures.*figure = average(field);
  const double compute = figures.compute_us = largest(&Sample::compute_us);
  const double comm = figures.comm_us = largest(&Sample::comm_us);
  const double serial = figures.serial_us = largest(&Sample::serial_us);
  const double overlap = figures.overlap_us = largest(&Sample::overlap_us);
  figures.compute_lost_us = largest(&Sample::overlap_compute_us) - compute;
  figures.lane_slowdown = largest(&Sample::overlap_compute_us) / compute;

  figures.compute_slowdown =
      average([](const Sample& s) { return s.met_call_us / s.solo_call_us; });
  figures.comm_slowdown = average(comm_slowdown_of);
  figures.speedup = serial / overlap;
  if (applies(compute) && applies(comm)) {
    figures.hidden = (compute + comm - overlap) / std::min(compute, comm);
    figures.ideal_speedup = serial / std::max(compute, comm);
  }
  figures.stamp_ratio = largest(&Sample::stamped_overlap_us) / overlap;
  figures.rank_wait_us = largest(&Sample::rank_wait_us);
  if (applies(figures.rank_wait_us)) {
    figures.slowest_ranks_comm_slowdown =
        least([](const Sample& s) { return s.met_message_us / s.solo_message_us; });
  }
  figures.own_in_flight_us = average(in_flight_without_waiting);
  figures.in_flight_spread_us = largest(&Sample::in_flight_us) - least(&Sample::in_flight_us);
  figures.comm_excess_us = largest(&Sample::in_flight_us) - least(&Sample::comm_us);
  figures.last_rank = rank_with_least(round, &Sample::in_flight_us);
  figures.start_spread_us = largest(&Sample::start_wait_us) - least(&Sample::start_wait_us);
  figures.last_to_start = rank_with_least(round, &Sample::start_wait_us);
  figures.clock_ratio =
      largest([](const Sample& s) { return s.compute_clock_mhz / s.overlap_clock_mhz; });
  figures.throttle = throttle_on_any(round);
  figures.blocked_calls = largest(&Sample::blocked_calls);
  figures.starved = largest(&Sample::starved);
  return figures;
}

std::vector<Figures> figures_of(const std::vector<Round>& rounds) {
  std::vector<Figures> figures;
  for (const Round& round : rounds) figures.push_back(figures_of(round));
  return figures;
}

std::vector<double> values_of(const std::vector<Figures>& rounds, Figure figure) {
  std::vector<double> values;
  for (const Figures& round : rounds) values.push_back(round.*figure);
  return values;
}

Estimate estimate_of(const std::vector<Figures>& rounds, Figure figure) {
  return estimate(values_of(rounds, figure));
}

}  // namespace overlap::inline model
