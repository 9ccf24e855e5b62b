#include "bench/predict/report.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include "harness/output/page.hpp"
#include "harness/output/text_table.hpp"

namespace overlap::inline predict {
namespace {

std::string extrapolation_list(const Prediction& prediction) {
  std::vector<std::string> kinds;
  for (const Extrapolation kind : prediction.extrapolated) kinds.push_back(name_of(kind));
  return join(kinds, " ");
}

std::string number(double value) { return applies(value) ? fmt::format("{:.3f}", value) : ""; }

/// Rounding can leave a fully hidden step a hair under its compute.
double exposed_us(const Basis& basis, const Prediction& prediction) {
  return std::max(0.0, prediction.step_us - basis.compute_us());
}

double scaling(const Basis& basis, const Prediction& prediction) {
  return has_forward(basis.model) ? basis.compute_us() / prediction.step_us : kNone;
}

Table data_table(const Basis& basis, const Sources& sources, const Predictions& predictions) {
  Table table{{{"source"},
               {"backend"},
               {"ranks", true},
               {"bandwidth_gbit_per_s", true},
               {"compress"},
               {"policy"},
               {"bucket"},
               {"collectives", true},
               {"step_us", true},
               {"contention_free_us", true},
               {"compute_us", true},
               {"comm_us", true},
               {"exposed_us", true},
               {"speedup", true},
               {"scaling", true},
               {"extrapolated"}},
              {}};
  for (const auto& group : predictions) {
    for (const Prediction& each : group) {
      const WhatIf& what_if = each.what_if;
      table.rows.push_back(
          {"predicted", sources.backend, std::to_string(what_if.ranks),
           what_if.rate > 0 ? fmt::format("{:g}", what_if.rate / kGigabit) : "",
           name_of(what_if.compress), name_of(each.policy.kind),
           each.policy.bucket > 0 ? std::to_string(each.policy.bucket) : bucket_name(each.policy),
           std::to_string(each.collectives), number(each.step_us), number(each.contention_free_us),
           number(basis.compute_us()), number(each.comm_us), number(exposed_us(basis, each)),
           number(group.front().step_us / each.step_us), number(scaling(basis, each)),
           extrapolation_list(each)});
    }
  }
  return table;
}

Table reading_table(const Basis& basis, const std::vector<Prediction>& group) {
  Table table{{{"policy"},
               {"bucket", true},
               {"collectives", true},
               {"step", true},
               {"without contention", true},
               {"exposed", true},
               {"scaling", true},
               {"extrapolated"}},
              {}};
  for (const Prediction& each : group) {
    const double share = scaling(basis, each);
    table.rows.push_back({name_of(each.policy.kind), bucket_name(each.policy),
                          std::to_string(each.collectives), format_time(each.step_us),
                          basis.contention.known() ? format_time(each.contention_free_us) : "",
                          format_time(exposed_us(basis, each)),
                          applies(share) ? fmt::format("{:.0f}%", 100 * share) : "",
                          extrapolation_list(each)});
  }
  return without_empty_columns(table);
}

}  // namespace

std::string prediction_report(const Basis& basis, const Sources& sources,
                              const Predictions& predictions, Format format) {
  if (format == Format::csv) return to_csv(data_table(basis, sources, predictions));
  const std::vector<std::string> notes = prediction_notes(basis, sources, predictions);
  const auto name = [&](std::size_t i) { return what_if_name(predictions[i].front().what_if); };
  if (format == Format::json) {
    Json json = {{"source", "predicted"},
                 {"backend", sources.backend},
                 {"measured_gbit_per_s", basis.link.peak_rate() / kGigabit},
                 {"nominal_gbit_per_s", basis.nominal_rate / kGigabit},
                 {"notes", notes},
                 {"predictions", json_rows(data_table(basis, sources, predictions))}};
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      json["conclusions"].push_back(
          {{"what_if", name(i)}, {"text", prediction_conclusion(basis, predictions, i)}});
    }
    return json_text(json);
  }
  Page page(format);
  page.heading(
      fmt::format("Predicted, not measured: {} of compute and {} bytes of gradients a step",
                  format_time(basis.compute_us()), gradient_bytes(basis.model)));
  for (const std::string& note : notes) page.item(note);
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    page.heading(name(i) + " (predicted)");
    page.table(reading_table(basis, predictions[i]));
    page.item(prediction_conclusion(basis, predictions, i));
  }
  return page.text();
}

}  // namespace overlap::inline predict
