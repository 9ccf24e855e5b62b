#include "bench/predict/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/predict/words.hpp"

namespace overlap {
namespace {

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
  row.add("policy", name_of(each.policy.kind));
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
  row.add("prefetch", Cell::count(needs_forward(each.policy) ? each.policy.prefetch : kNone));
  row.add("reshard", !shards ? "" : each.policy.reshard ? "on" : "off");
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
             {"scaling", "scaling", "compute alone over the step"},
             {"throughput", "gain",
              "of each GPU, against the first row; 'at best' is an upper bound"}})
      .without_empty_columns();
}

}  // namespace

Report prediction_report(const Basis& basis, const Sources& sources, const Forecast& forecast) {
  const std::vector<std::string> notes = prediction_notes(basis, sources, forecast);
  Report report;
  report.heading(
      fmt::format("Predicted, not measured: {} of compute and {} bytes of gradients a step",
                  format_time(basis.compute_us()), gradient_bytes(basis.model)));
  report.table(side_by_side(basis, sources, forecast));
  report.section("What this rests on", notes);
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
                            {"scaling", "scaling", "compute alone over the step"},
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
