#include "bench/policies/assumed_pace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harness/cases/collectives.hpp"

namespace overlap {

Pace assumed_pace(const Model& model, SchemeKind kind, const Job& job, double rate,
                  std::vector<std::string>& notes) {
  Pace pace = all_at_once(model);
  if (applies(rate) && !has_credit(kind)) {
    notes.push_back("--bandwidth does not change the buckets of " + name_of(kind) + ".");
  }
  if (!depends_on_pace(kind)) return pace;

  const auto is_timed = [](const Layer& layer) { return layer.time_us > 0; };
  const auto is_untimed = [&](const Layer& layer) {
    return !layer.compute.empty() && !is_timed(layer);
  };
  const bool has_times =
      std::ranges::any_of(model, is_timed) && std::ranges::none_of(model, is_untimed);
  if (!has_times || (has_credit(kind) && !applies(rate))) {
    notes.push_back(fmt::format(
        "All gradients are taken as ready at once, since {}. In a real step {} depends on timing.",
        has_times ? "no --bandwidth is given" : "the model does not give its work as time_us",
        has_cycle(kind) ? "what is fused" : "the order"));
    return pace;
  }
  std::transform_inclusive_scan(model.begin(), model.end(), pace.ready_us.begin(), std::plus(),
                                [](const Layer& layer) { return std::fmax(layer.time_us, 0); });
  std::string link;
  if (has_credit(kind)) {
    const double us_per_byte = bus_factor(CollectiveKind::all_reduce, job.ranks) / rate;
    pace.collective_us = [=](Bytes bytes) { return static_cast<double>(bytes) * us_per_byte; };
    link =
        fmt::format(", and a ring of {} ranks at {} without latency", job.ranks, format_rate(rate));
  }
  notes.push_back(fmt::format("The pace is the model's time_us, {} of backward{}.",
                              format_time(pace.ready_us.back()), link));
  return pace;
}

}  // namespace overlap
