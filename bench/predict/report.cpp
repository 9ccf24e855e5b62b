#include "bench/predict/report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <set>

#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

std::string bucket_name(const SchemeSpec& policy);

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
    return text + ". Give its advertised speed as --nominal to see what share of that it reached.";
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
  if (std::abs(ratio - 1) < kLeastGain) return fmt::format("about as long as {}", what);
  return fmt::format("{:.0f}% {} than {}", 100 * std::abs(ratio - 1),
                     ratio < 1 ? "shorter" : "longer", what);
}

/// It counts only the bytes on the wire.
bool is_upper_bound(const WhatIf& what_if) {
  return what_if.rate > 0 || what_if.compress == Compress::fp16;
}

std::string setting_name(const SchemeSpec& policy) {
  if (policy.kind == kSerial) return "no overlap";
  std::string name = trim(name_of(policy.kind) + " " + bucket_name(policy));
  if (policy.group != 1) name += fmt::format(", group {}", policy.group);
  if (policy.prefetch > 0) name += fmt::format(", prefetch {}", policy.prefetch);
  if (shards_weights(policy.kind)) name += ", reshard " + name_of(policy.reshard);
  for (const char* setting :
       {"sync", "prefetch-bucket", "persistence", "reuse-distance", "max-live"}) {
    if (const Axis& axis = *find_axis(setting); !axis.is_default({.scheme = policy}))
      name += fmt::format(", {} {}", setting, axis.get({.scheme = policy}));
  }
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

/// A note for each kind of collective whose time comes from another kind's.
std::vector<std::string> assumed_kinds(const Basis& basis, const std::set<CollectiveKind>& sent) {
  using enum CollectiveKind;
  const CollectiveKind measured =
      basis.own_links.empty() ? all_reduce : basis.own_links.begin()->first;
  std::vector<std::string> notes;
  for (const CollectiveKind kind : sent) {
    if (kind == measured || basis.own_links.contains(kind)) continue;
    notes.push_back(
        fmt::format("Assumed: each {} takes {} as long as the {} of its size. To measure that, "
                    "give --link its nccl-tests log too.",
                    name_of(kind),
                    measured == all_reduce ? "half"
                    : kind == all_reduce   ? "twice"
                                           : "just",
                    name_of(measured)));
  }
  return notes;
}

/// What the figures rest on.
std::vector<std::string> prediction_notes(const Basis& basis, const Sources& sources,
                                          const Forecast& forecast) {
  std::vector<std::string> notes = sources.notes;
  notes.push_back(link_note(basis));
  if (!basis.contention.known()) {
    notes.emplace_back(
        "Contention is ignored: compute and collectives are taken not to slow each other, which "
        "favours overlap. To count it, give --profile a result folder of run or tune.");
  }
  if (!has_forward(basis.model)) {
    notes.emplace_back("Backward only: the model has no forward_us, so gains look larger.");
  }
  std::set<Extrapolation> kinds;
  bool casts = false;
  bool copies = false;
  std::set<CollectiveKind> sent;
  for (const Scenario& scenario : forecast.all()) {
    casts |= scenario.what_if.compress == Compress::fp16;
    for (const Prediction& each : scenario.predictions) {
      kinds.insert(each.extrapolated.begin(), each.extrapolated.end());
      copies |= each.has_copies;
      sent.insert(each.kinds.begin(), each.kinds.end());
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
  add_new_notes(assumed_kinds(basis, sent), notes);
  for (const Extrapolation kind : kinds) {
    notes.push_back(fmt::format("Extrapolated, {}: {}", name_of(kind), explained(kind, basis)));
  }
  return notes;
}

/// A scenario's best policy, and its gain.
std::string prediction_conclusion(const Basis& basis, const Scenario& scenario,
                                  const Scenario& as_measured) {
  const WhatIf& what_if = scenario.what_if;
  const Prediction& serial = scenario.serial();
  const Prediction& best = scenario.best();
  std::string text =
      &best == &serial ? fmt::format("Best is not to overlap: {} a step", format_time(best.step_us))
                       : fmt::format("Best is {}: {} a step, {}", setting_name(best.policy),
                                     format_time(best.step_us),
                                     change(best.step_us, serial.step_us, "with no overlap"));
  if (has_forward(basis.model)) {
    text +=
        fmt::format(". Compute is {:.0f}% of that step", 100 * basis.compute_us() / best.step_us);
  }
  if (what_if == as_measured.what_if) {
    text += fmt::format(". A faster network could take at most {:.0f}% off it.",
                        100 * (1 - basis.compute_us() / best.step_us));
  } else {
    text += fmt::format(
        ". The step is {}{}.", is_upper_bound(what_if) ? "at best " : "",
        change(best.step_us, as_measured.best().step_us,
               basis.link.is_assumed() ? "on the link as it is" : "on the link as measured"));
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

std::string extrapolation_list(const Prediction& prediction) {
  std::vector<std::string> kinds;
  for (const Extrapolation kind : prediction.extrapolated) kinds.push_back(name_of(kind));
  return join(kinds, " ");
}

Row prediction_row(const Basis& basis, const Sources& sources, const Scenario& scenario,
                   const Prediction& each) {
  const WhatIf& what_if = scenario.what_if;
  const double compute_us = basis.compute_us();
  Row row;
  row.add("source", "predicted");
  row.add("backend", sources.backend);
  row.add("ranks", Cell::count(what_if.ranks));
  row.add("bandwidth_gbit_per_s",
          Cell::number(what_if.rate > 0 ? what_if.rate / kGigabit : kNone, Cell::kShortest));
  row.add("compress", name_of(what_if.compress));
  row.add("policy",
          Cell(name_of(each.policy.kind))
              .shown_as(each.policy.kind == kSerial ? "no overlap" : name_of(each.policy.kind)));
  row.add("bucket",
          each.policy.bucket > 0 ? std::to_string(each.policy.bucket) : bucket_name(each.policy));
  row.add_for_people("size", Cell::bytes(each.policy.bucket).shown_as(bucket_name(each.policy)));
  row.add("collectives", Cell::count(each.collectives));
  row.add("step_us", Cell::time(each.step_us));
  row.add("contention_free_us",
          Cell::time(each.contention_free_us).shown_if(basis.contention.known()));
  row.add("compute_us", Cell::time(compute_us));
  row.add("comm_us", Cell::time(each.comm_us));
  // Rounding can leave a fully hidden step a hair under its compute.
  row.add("exposed_us", Cell::time(std::max(0.0, each.step_us - compute_us)));
  row.add("speedup", Cell::ratio({scenario.serial().step_us / each.step_us}, 3));
  row.add("scaling", Cell::share(has_forward(basis.model) ? compute_us / each.step_us : kNone, 3));
  row.add("extrapolated", extrapolation_list(each));
  const bool shards = shards_weights(each.policy.kind);
  row.add("group", Cell::count(shards ? each.policy.group : kNone));
  row.add("prefetch",
          Cell::count(shards || each.policy.prefetch > 0 ? each.policy.prefetch : kNone));
  row.add("reshard", shards ? name_of(each.policy.reshard) : "");
  row.add("memory_bytes",
          Cell::count(each.memory_bytes).shown_as(format_memory(each.memory_bytes)));
  return row;
}

/// Each what-if at its best setting.
Table side_by_side(const Basis& basis, const Sources& sources, const Forecast& forecast) {
  Table table;
  for (const Scenario& scenario : forecast.all()) {
    const Prediction& best = scenario.best();
    const double gain = forecast.as_measured.best().step_us / best.step_us;
    Row row = prediction_row(basis, sources, scenario, best);
    row.add("what_if", what_if_name(basis, scenario.what_if));
    row.add("setting", setting_name(best.policy));
    row.add("gain", Cell::ratio({gain})
                        .shown_as(fmt::format("{}{:+.0f}%",
                                              is_upper_bound(scenario.what_if) ? "at best " : "",
                                              100 * (gain - 1)))
                        .shown_if(scenario.what_if != forecast.as_measured.what_if));
    table.add(std::move(row));
  }
  return table
      .view({{"what if", "what_if"},
             {"best setting", "setting"},
             {"step", "step_us"},
             {"compute", "scaling", "its share of the step"},
             {"throughput", "gain",
              "of each GPU, against the first row; 'at best' is an upper bound"}})
      .without_empty_columns();
}

/// The link as it is, and then the what-if that gains most.
void add_answer(Report& report, const Basis& basis, const Forecast& forecast) {
  report.begin(Part::answer);
  report.verdict(prediction_conclusion(basis, forecast.as_measured, forecast.as_measured),
                 Tone::unsure);
  if (!forecast.changed.empty()) {
    const Scenario& best = *std::ranges::min_element(
        forecast.changed, {}, [](const Scenario& each) { return each.best().step_us; });
    report.named_item("With " + what_if_name(basis, best.what_if),
                      prediction_conclusion(basis, best, forecast.as_measured));
  }
  report.item("This is a prediction. To measure it on real GPUs, use overlap-bench tune.");
}

}  // namespace

Report prediction_report(const Basis& basis, const Sources& sources, const Forecast& forecast) {
  const std::vector<std::string> notes = prediction_notes(basis, sources, forecast);
  Report report;
  report.title(fmt::format("Predicted, not measured: {} of compute and {} of gradients a step",
                           format_time(basis.compute_us()),
                           format_memory(static_cast<double>(gradient_bytes(basis.model)))));
  report.table(side_by_side(basis, sources, forecast));
  constexpr std::ptrdiff_t kMostNotes = 5;
  const auto rest = notes.begin() + std::min(std::ssize(notes), kMostNotes);
  report.section("What this rests on", {notes.begin(), rest});
  if (rest != notes.end())
    report.item(fmt::format("The details have {} more.", notes.end() - rest));
  report.begin(Part::details);
  report.section("What else this rests on", {rest, notes.end()});
  add_answer(report, basis, forecast);
  report.begin(Part::details);
  Value::List conclusions;
  for (const Scenario& scenario : forecast.all()) {
    Table table;
    for (const Prediction& each : scenario.predictions)
      table.add(prediction_row(basis, sources, scenario, each));
    const std::string name = what_if_name(basis, scenario.what_if);
    const std::string conclusion = prediction_conclusion(basis, scenario, forecast.as_measured);
    report.heading(name + " (predicted)");
    report.table(table
                     .view({{"policy", "policy"},
                            {"bucket", "size"},
                            {"group", "group"},
                            {"prefetch", "prefetch"},
                            {"reshard", "reshard"},
                            {"collectives", "collectives"},
                            {"step", "step_us"},
                            {"without contention", "contention_free_us",
                             "if compute and collectives did not slow each other"},
                            {"exposed", "exposed_us", "communication that nothing hides"},
                            {"compute", "scaling", "its share of the step"},
                            {"memory", "memory_bytes", "weights, gradients and buffers on a rank"},
                            {"extrapolated", "extrapolated"}})
                     .without_empty_columns());
    report.item(conclusion);
    report.rows.append(table);
    conclusions.emplace_back(Fields{{"what_if", name}, {"text", conclusion}});
  }
  const bool assumed = basis.link.is_assumed();
  const double peak_gbit = basis.link.peak_rate() / kGigabit;
  report.fields = {{"source", "predicted"},
                   {"backend", sources.backend},
                   {"measured_gbit_per_s", assumed ? kNone : peak_gbit},
                   {"nominal_gbit_per_s", assumed ? peak_gbit : basis.nominal_rate / kGigabit},
                   {"notes", notes},
                   {"predictions", report.rows},
                   {"conclusions", conclusions}};
  report.asides = notes;
  return report;
}

}  // namespace overlap
