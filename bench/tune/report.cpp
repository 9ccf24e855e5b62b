#include "bench/tune/report.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include <set>

#include "bench/run/conclusion.hpp"
#include "harness/output/text_table.hpp"
#include "harness/results/heading.hpp"
#include "harness/results/row.hpp"

namespace overlap::inline tune {
namespace {

Table finalists_table(const Tuning& tuning, const ReportedRun& run) {
  const RunFacts facts = facts_of(run.manifest);
  const bool whole_step = has_forward(run.manifest.model);
  Table table;
  for (const Standing& each : tuning.finalists) {
    const Summary& summary = *each.summary;
    const bool picked = &each == &tuning.finalists[tuning.pick];
    Row row = case_row(summary.item, 0, facts);
    row.text("setting", setting_text(summary.item));
    row.text("verdict", name_of(each.place));
    row.text("pick", picked ? "yes" : "");
    row.estimate("step_us", summary[&Figures::overlap_us], 3);
    row.estimate("over_best", each.over_best, 4);
    row.estimate("gain_over_serial", each.gain_over_serial, 4);
    row.estimate("gain_over_default", each.gain_over_default, 4);
    row.number("exposed_comm_us", std::max(0.0, each.exposed_us.median), 3);
    row.estimate("compute_slowdown", summary[&Figures::compute_slowdown], 4);
    row.number("scaling_efficiency", whole_step ? each.efficiency.median : kNone, 4);
    row.text("bound", picked ? name_of(tuning.bound) : "");
    row.number("buckets", summary.buckets, 0);
    row.number("rounds", static_cast<double>(summary.rounds.size()), 0);
    row.text("scope", whole_step ? "step" : "backward only");
    row.text("flags", flag_names(summary));
    std::move(row).append_to(table);
  }
  return table;
}

Table readable_table(const Tuning& tuning) {
  Table table{{{"setting"},
               {"verdict"},
               {"buckets", true},
               {"step", true},
               {"gain over serial", true},
               {"gain over default", true},
               {"exposed", true},
               {"slowdown", true}},
              {}};
  for (const Standing& each : tuning.finalists) {
    const Summary& summary = *each.summary;
    const bool serial = summary.item.policy.kind == PolicyKind::serial;
    table.rows.push_back(
        {setting_text(summary.item), name_of(each.place), std::to_string(summary.buckets),
         format_time(summary[&Figures::overlap_us]),
         serial && is_default(summary.item) ? "" : format_ratio(each.gain_over_serial),
         !serial && is_default(summary.item) ? "" : format_ratio(each.gain_over_default),
         format_time(std::max(0.0, each.exposed_us.median)),
         fmt::format("{:.2f}", summary[&Figures::compute_slowdown].median)});
  }
  return table;
}

/// What became of the others, and what a reader must know about any of them.
std::vector<std::string> remarks_of(const ReportedRun& run) {
  const auto at_stage = [&](Stage stage) {
    return std::ranges::count_if(run.summaries, [&](const Summary& each) {
      return each.status == Status::ok && each.stage == stage;
    });
  };
  std::vector<std::string> remarks;
  if (at_stage(Stage::dropped) + at_stage(Stage::outraced) > 0) {
    remarks.push_back(
        fmt::format("Of {}, the race dropped {} as clearly slower and {} as no faster; summary.csv "
                    "has their times. The finalists were then measured afresh.",
                    counted(run.summaries.size(), "candidate"), at_stage(Stage::dropped),
                    at_stage(Stage::outraced)));
  }
  std::map<std::string, std::vector<std::string>> settings;
  for (const Summary& each : run.summaries) {
    for (const std::string& note : each.notes) settings[note].push_back(setting_text(each.item));
    if (each.status != Status::ok)
      settings[name_of(each.status) + ": " + each.reason].push_back(setting_text(each.item));
  }
  for (const auto& [remark, all] : settings) {
    remarks.push_back(fmt::format(
        "{} ({})", remark, all.size() > 3 ? counted(all.size(), "candidate") : join(all, "; ")));
  }
  std::set<Flag> flags;
  for (const Summary& each : run.summaries) flags.insert(each.flags.begin(), each.flags.end());
  for (const Flag flag : flags)
    remarks.push_back(name_of(flag) + ": " + flag_advice(flag, run.manifest.backend));
  return remarks;
}

std::string model_heading(const Model& model) {
  return fmt::format("{}, {:.1f} MiB of gradients, {}", counted(model.size(), "layer"),
                     static_cast<double>(gradient_bytes(model)) / kMiB,
                     has_forward(model) ? "backward and the next forward pass" : "backward only");
}

constexpr const char* kNothingMeasured = "No candidate could be measured.";

}  // namespace

Json tuning_json(const ReportedRun& run) {
  const std::optional<Tuning> tuning = judge_candidates(run.summaries);
  return {{"model", model_heading(run.manifest.model)},
          {"conclusion", tuning ? tuning_conclusion(*tuning, run) : kNothingMeasured},
          {"paste", tuning ? settings_to_paste(*tuning, run) : std::vector<std::string>{}},
          {"remarks", remarks_of(run)},
          {"finalists", tuning ? json_rows(finalists_table(*tuning, run)) : Json::array()}};
}

std::string tuning_report(const ReportedRun& run, const std::vector<std::string>& notes,
                          Format format) {
  const RunFacts facts = facts_of(run.manifest);
  const std::optional<Tuning> tuning = judge_candidates(run.summaries);
  if (format == Format::csv) return tuning ? to_csv(finalists_table(*tuning, run)) : "";
  if (format == Format::json) {
    Json json = json_heading(facts);
    json["notes"] = notes;
    json.update(tuning_json(run));
    return json_text(json);
  }
  Page page(format);
  page.heading(title(facts));
  for (const std::string& note : notes) page.item(note);
  page.heading(model_heading(run.manifest.model));
  if (tuning) page.table(readable_table(*tuning));
  for (const std::string& remark : remarks_of(run)) page.item(remark);
  page.heading(fmt::format("Conclusion ({})", facts.backend_label()));
  page.item(tuning ? tuning_conclusion(*tuning, run) : kNothingMeasured);
  if (const auto lines = tuning ? settings_to_paste(*tuning, run) : std::vector<std::string>{};
      !lines.empty()) {
    page.heading("To paste");
    page.code(lines);
  }
  return page.text();
}

}  // namespace overlap::inline tune
