#include "bench/predict/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace overlap {
namespace {

// The floor below which measured differences are not called either.
constexpr double kLeastGain = 0.02;
constexpr double kHealthyEfficiency = 0.7;

std::string link_note(const Basis& basis) {
  const Link& link = basis.link;
  if (link.is_assumed()) {
    return fmt::format(
        "Assumed: {} ranks in a ring, each of which sends and receives at the whole {} with {:.0f} "
        "us for a hop. "
        "Real links reach less; to count that, give --link a log of all_reduce_perf.",
        link.ranks(), format_rate(link.peak_rate()), kAssumedHopUs);
  }
  const std::string text = fmt::format(
      "The link was measured with {} ranks from {} to {}, and reached a bus bandwidth of {}",
      link.ranks(), format_bytes(link.smallest()), format_bytes(link.largest()),
      format_rate(link.peak_rate()));
  if (!applies(basis.nominal_rate)) {
    return text + ". Hold that against its nominal rate with --nominal.";
  }
  const double efficiency = basis.efficiency();
  return fmt::format(
      "{}: {:.0f}% of its nominal {}.{}", text, 100 * efficiency, format_rate(basis.nominal_rate),
      efficiency < kHealthyEfficiency
          ? " If something other than the wire limits it, a faster wire will gain nothing."
      : efficiency > 1 ? " So some traffic took another path, or the nominal rate is wrong."
                       : "");
}

std::string explained(Extrapolation kind, const Basis& basis) {
  if (kind == Extrapolation::ranks) {
    return "a ring over wires like the measured ones. Ranks that leave one machine will be slower.";
  }
  if (kind == Extrapolation::bandwidth) {
    return fmt::format(
        "the gain is an upper bound. It takes the wire as the only limit, and the new link to "
        "reach {}. Where the CPU or PCIe is the limit, a faster wire gains nothing.",
        applies(basis.nominal_rate) ? "the same share of its nominal rate" : "its full rate");
  }
  if (kind == Extrapolation::link_size) return "collectives lie outside the link's measured sizes.";
  return fmt::format("collectives lie outside the profile's sizes, {} to {}.",
                     format_bytes(basis.contention.smallest()),
                     format_bytes(basis.contention.largest()));
}

std::string change(double step_us, double from_us, std::string_view what) {
  const double ratio = step_us / from_us;
  if (std::abs(ratio - 1) < kLeastGain) return fmt::format("within 2% of {}", what);
  return fmt::format("{:.0f}% {} than {}", 100 * std::abs(ratio - 1),
                     ratio < 1 ? "shorter" : "longer", what);
}

}  // namespace

bool is_upper_bound(const WhatIf& what_if) {
  return what_if.rate > 0 || what_if.compress == Compress::fp16;
}

std::string setting_name(const SchemeSpec& policy) {
  std::string name = trim(name_of(policy.kind) + " " + bucket_name(policy));
  if (policy.group != 1) name += fmt::format(", group {}", policy.group);
  if (policy.prefetch > 0) name += fmt::format(", prefetch {}", policy.prefetch);
  if (shards_weights(policy.kind)) name += policy.reshard ? ", reshard on" : ", reshard off";
  return name;
}

std::string what_if_name(const Basis& basis, const WhatIf& what_if) {
  const std::string given =
      basis.link.is_assumed() ? format_rate(basis.link.peak_rate()) : "the measured link";
  return fmt::format("{} ranks, {}{}", what_if.ranks,
                     what_if.rate > 0 ? format_rate(what_if.rate) : given,
                     what_if.compress == Compress::fp16 ? ", fp16" : "");
}

std::string bucket_name(const SchemeSpec& policy) {
  if (!has_bucket_size(policy.kind)) return "";
  return policy.bucket == 0 ? "default" : format_bytes(policy.bucket);
}

std::vector<std::string> prediction_notes(const Basis& basis, const Sources& sources,
                                          const Forecast& forecast) {
  std::vector<std::string> notes = sources.notes;
  notes.push_back(link_note(basis));
  if (!basis.contention.known()) {
    notes.emplace_back(
        "Contention is ignored, which favours overlap. To count it, give --profile a result folder "
        "in which compute met an all-reduce, without a load.");
  }
  if (!has_forward(basis.model)) {
    notes.emplace_back("Backward only: the model has no forward_us, so gains look larger.");
  }
  std::set<Extrapolation> kinds;
  bool casts = false;
  bool copies = false;
  bool shards = false;
  for (const Scenario& scenario : forecast.all()) {
    casts |= scenario.what_if.compress == Compress::fp16;
    for (const Prediction& each : scenario.predictions) {
      kinds.insert(each.extrapolated.begin(), each.extrapolated.end());
      copies |= each.has_copies;
      shards |= each.has_shards;
    }
  }
  if (basis.link.is_assumed() && forecast.changed.empty()) {
    notes.push_back(
        fmt::format("For what-ifs, add --bandwidth 25gbit{}. The gain from a faster link is an "
                    "upper bound, since the CPU or PCIe may be the limit.",
                    shards_weights(basis.framework) ? "" : " or --compress fp16"));
  }
  if (casts)
    notes.emplace_back("The casts to fp16 are not counted, so its gain is an upper bound.");
  if (copies && basis.copy_us_per_byte == 0) {
    notes.emplace_back(
        "Copies into and out of the buckets are not counted. To count them, give --profile a "
        "result folder of tune with ddp or fsdp2.");
  }
  if (shards)
    notes.emplace_back(
        "Assumed: an all-gather or a reduce-scatter takes half as long as an all-reduce of its "
        "size.");
  for (const Extrapolation kind : kinds) {
    notes.push_back(fmt::format("Extrapolated, {}: {}", name_of(kind), explained(kind, basis)));
  }
  return notes;
}

std::string prediction_conclusion(const Basis& basis, const Scenario& scenario,
                                  const Scenario& as_measured) {
  const WhatIf& what_if = scenario.what_if;
  const Prediction& serial = scenario.serial();
  const Prediction& best = scenario.best();
  std::string text =
      &best == &serial
          ? fmt::format("Best is not to overlap: {} a step", format_time(best.step_us))
          : fmt::format("Best is {}: {} a step, {}", setting_name(best.policy),
                        format_time(best.step_us), change(best.step_us, serial.step_us, "serial"));
  if (has_forward(basis.model)) {
    text += fmt::format(", {:.0f}% scaling", 100 * basis.compute_us() / best.step_us);
  }
  if (what_if == as_measured.what_if) {
    text += fmt::format(". No link can take more than {:.0f}% off that.",
                        100 * (1 - basis.compute_us() / best.step_us));
  } else {
    text +=
        fmt::format(". That is {}{}.", is_upper_bound(what_if) ? "at best " : "",
                    change(best.step_us, as_measured.best().step_us,
                           basis.link.is_assumed() ? "the best as it is" : "the best as measured"));
  }
  if (std::ranges::count(best.extrapolated, Extrapolation::link_size) > 0)
    text += " Its collectives lie outside the link's measured sizes, so that choice is a guess.";
  else if (!basis.link.is_assumed() && basis.link.smallest() == basis.link.largest() &&
           std::ranges::count(serial.extrapolated, Extrapolation::link_size) > 0)
    text +=
        " The link was measured at one size, which tells nothing of others, so that choice is a "
        "guess.";
  return text;
}

}  // namespace overlap
