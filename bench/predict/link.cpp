#include "bench/predict/link.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "harness/base/statistics.hpp"
#include "harness/cases/collectives.hpp"

namespace overlap {
namespace {

double ring_factor(int ranks) { return bus_factor(CollectiveKind::all_reduce, ranks); }

}  // namespace

double interpolate(const std::map<double, double>& curve, double at) {
  const auto above = curve.lower_bound(at);
  if (above == curve.begin()) return above->second;
  const auto below = std::prev(above);
  if (above == curve.end()) return below->second;
  return std::lerp(below->second, above->second,
                   (at - below->first) / (above->first - below->first));
}

Link::Link(const std::map<Bytes, std::vector<double>>& times_us, int ranks) : ranks_(ranks) {
  if (ranks == 0) throw InputError("it does not show how many ranks ran; keep the device list");
  if (ranks == 1) throw InputError("it ran on one rank, so it measured no link");
  for (const auto& [bytes, times] : times_us) {
    const double time = median(times);
    if (bytes > 0 && time > 0) curve_[static_cast<double>(bytes)] = time;
  }
  if (curve_.empty()) throw InputError("it holds no timed all-reduce");
}

Link Link::assumed(double rate, int ranks) {
  const double latency_us = 2 * (ranks - 1) * kAssumedHopUs;
  const auto times_us = [&](Bytes bytes) {
    return std::pair(
        bytes, std::vector{latency_us + static_cast<double>(bytes) * ring_factor(ranks) / rate});
  };
  // So large that the latency is lost in the peak rate.
  constexpr Bytes kEndless = Bytes{1} << 60;
  Link link({times_us(1), times_us(kEndless)}, ranks);
  link.assumed_ = true;
  return link;
}

double Link::time_us(Bytes bytes) const {
  const auto size = static_cast<double>(bytes);
  const auto [first_size, first_us] = *curve_.begin();
  const auto [last_size, last_us] = *curve_.rbegin();
  if (size > last_size) return last_us + (size - last_size) / peak_bytes_per_us();
  if (size < first_size) return std::lerp(latency_us(), first_us, size / first_size);
  return interpolate(curve_, size);
}

double Link::peak_bytes_per_us() const {
  double peak = 0;
  for (const auto& [size, time] : curve_) peak = std::max(peak, size / time);
  return peak;
}

double Link::peak_rate() const { return peak_bytes_per_us() * ring_factor(ranks_); }

void Link::require_reach(Bytes bytes) const {
  if (bytes / 16 <= largest()) return;
  const double gain_from_doubling = 2 * time_us(largest() / 2) / time_us(largest());
  if (largest() >= kMiB && gain_from_doubling < 1.25) return;
  throw InputError(
      fmt::format("the link was measured only up to {}, too little to show its bandwidth, and a "
                  "collective here has {} bytes; measure larger sizes",
                  format_bytes(largest()), bytes));
}

void Link::require_latency(const std::vector<Bytes>& sizes) const {
  const bool is_curve = largest() >= 2 * smallest();
  if (is_curve && smallest() <= kMiB) return;
  const Bytes least = smallest() / (is_curve ? 16 : 4);
  double all = 0;
  double below = 0;
  for (const Bytes size : sizes) {
    all += static_cast<double>(size);
    below += size < least ? static_cast<double>(size) : 0;
  }
  if (below <= kNoticeableShare * all) return;
  throw InputError(fmt::format(
      "the link was measured only {} {}, which cannot give its latency, and collectives here are "
      "under {}; measure smaller sizes too, as with all_reduce_perf -b 8 -e 1G -f 2",
      is_curve ? "from" : "at", format_bytes(smallest()), format_bytes(least)));
}

double Link::latency_us() const {
  const auto [size, time] = *curve_.begin();
  return std::max(0.0, time - size / peak_bytes_per_us());
}

Link Link::with_ranks(int ranks) const {
  const double latency = latency_us();
  const double hops = static_cast<double>(ranks - 1) / (ranks_ - 1);
  const double traffic = ring_factor(ranks) / ring_factor(ranks_);
  Link result = *this;
  result.ranks_ = ranks;
  for (auto& [size, time] : result.curve_) {
    const double fixed = std::min(latency, time);
    time = fixed * hops + (time - fixed) * traffic;
  }
  return result;
}

Link Link::with_peak_rate(double rate) const {
  const double change_per_byte = ring_factor(ranks_) * (1 / rate - 1 / peak_rate());
  Link result = *this;
  for (auto& [size, time] : result.curve_) time += size * change_per_byte;
  return result;
}

}  // namespace overlap
