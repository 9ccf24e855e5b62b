#include "bench/tune/report.hpp"

#include <fmt/format.h>

#include "bench/advice/case_tables.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/tune/candidates.hpp"
#include "bench/tune/sentences.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

Cell memory_cell(double bytes) { return Cell::count(bytes).shown_as(format_memory(bytes)); }

Row finalist_row(const Finalist& each, const Tuning& tuning, const ReportedRun& run) {
  const Summary& summary = *each.summary;
  const bool whole_step = covers_forward(run.manifest);
  const bool picked = &summary == tuning.pick();
  const std::string verdict = tuning.pick() == nullptr ? "" : name_of(each.verdict);
  const bool serial = summary.item.scheme.kind == kSerial;
  const bool untouched = is_default(summary.item);
  const Estimate step = summary[&Figures::overlap_us];
  const Estimate slowdown = summary[&Figures::compute_slowdown];
  Row row = case_row(summary.item, 0, facts_of(run.manifest));
  row.add("setting", setting_text(summary.item, run.manifest));
  row.add("verdict", Cell(verdict).shown_as(verdict + (picked ? ", pick" : "")));
  row.add("pick", picked ? "yes" : "");
  row.add_with_interval("step_us", Cell::time(step).shown_as(format_time(step)));
  row.add_with_interval("over_best", Cell::ratio(each.over_best));
  // A baseline's gain over itself says nothing.
  row.add_with_interval("gain_over_serial",
                        Cell::ratio(each.gain_over_serial).shown_if(!serial || !untouched));
  row.add_with_interval(
      "gain_over_default",
      Cell::ratio(each.gain_over_default).shown_if(serial || !tuning.is_untouched(summary.item)));
  row.add("exposed_comm_us", Cell::time(std::max(0.0, each.exposed_us.median)));
  row.add_with_interval("compute_slowdown",
                        Cell::ratio(slowdown).shown_as(format_number(slowdown.median, 2)));
  row.add("scaling_efficiency", Cell::share(whole_step ? each.efficiency : Estimate{}));
  row.add("bound", picked ? name_of(tuning.bound) : "");
  row.add("buckets", Cell::count(summary.buckets));
  row.add("rounds", Cell::count(summary.rounds.size()));
  row.add("scope", whole_step ? "step" : "backward only");
  row.add("flags", flag_names(summary));
  row.add("memory_bytes", memory_cell(each.memory_bytes));
  row.add("copy_us", Cell::time(summary[&Figures::copy_us].median));
  row.add("peak_bytes", memory_cell(each.peak_bytes).shown_if(applies(each.memory_bytes)));
  row.add_with_interval("sustained_slowdown", Cell::ratio(summary.sustained.overlap));
  return row;
}

/// A slower setting can be the one that leaves room for a larger batch.
Table eliminated_with_memory(const ReportedRun& run) {
  const Manifest& manifest = run.manifest;
  const auto memory = [&](const Case& item) {
    return memory_of(item, manifest.model, job_in(item, manifest));
  };
  std::vector<const Summary*> others;
  for (const Summary& each : run.summaries) {
    if (each.status == Status::ok &&
        (each.stage == Stage::dropped || each.stage == Stage::outraced) &&
        applies(memory(each.item)))
      others.push_back(&each);
  }
  sort_by(others, [](const Summary* each) { return (*each)[&Figures::overlap_us].median; });
  Table table;
  for (const Summary* each : others) {
    Row row;
    row.add("setting", setting_text(each->item, run.manifest));
    row.add("step_us", Cell::time((*each)[&Figures::overlap_us].median));
    row.add("memory_bytes", memory_cell(memory(each->item)));
    row.add("peak_bytes", memory_cell(peak_of(each->item, manifest.model,
                                              job_in(each->item, manifest), manifest.method)));
    row.add("rounds", Cell::count(each->rounds.size()));
    table.add(std::move(row));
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
    for (const std::string& note : each.notes)
      settings[note].push_back(setting_text(each.item, run.manifest));
    if (each.status != Status::ok)
      settings[name_of(each.status) + ": " + each.reason].push_back(
          setting_text(each.item, run.manifest));
  }
  for (const auto& [remark, all] : settings) {
    remarks.push_back(fmt::format(
        "{} ({})", remark, all.size() > 3 ? counted(all.size(), "candidate") : join(all, "; ")));
  }
  std::ranges::copy(advice_on_flags(run.summaries, run.manifest.backend),
                    std::back_inserter(remarks));
  return remarks;
}

std::string model_heading(const Manifest& manifest) {
  const Model& model = manifest.model;
  const int micro_batches = manifest.cases.empty() ? 1 : manifest.cases.front().micro_batches;
  return fmt::format("{}, {:.1f} MiB of gradients, {}{}", counted(model.size(), "layer"),
                     static_cast<double>(gradient_bytes(model)) / kMiB,
                     !covers_forward(manifest) ? "backward only"
                     : has_forward(model)      ? "backward and the next forward pass"
                                               : "backward and an assumed forward pass",
                     micro_batches > 1 ? fmt::format(", in {} micro-batches", micro_batches) : "");
}

struct Answer {
  Table finalists;
  std::string conclusion = "No candidate could be measured.";
  Paste paste;
};

Answer answer_of(const ReportedRun& run) {
  const std::optional<Tuning> tuning = judge_candidates(run);
  if (!tuning) return {};
  Answer answer{{}, tuning_conclusion(*tuning, run), settings_to_paste(*tuning, run)};
  for (const Finalist& each : tuning->finalists)
    answer.finalists.add(finalist_row(each, *tuning, run));
  return answer;
}

}  // namespace

Fields tuning_fields(const ReportedRun& run) {
  const Answer answer = answer_of(run);
  Fields fields = {{"model", model_heading(run.manifest)},
                   {"conclusion", answer.conclusion},
                   {"remarks", remarks_of(run)},
                   {"finalists", answer.finalists},
                   {"eliminated", eliminated_with_memory(run)}};
  std::ranges::copy(paste_fields(answer.paste), std::back_inserter(fields));
  return fields;
}

Report tuning_report(const ReportedRun& run, const std::vector<std::string>& notes) {
  const RunFacts facts = facts_of(run.manifest);
  const Answer answer = answer_of(run);
  Report report = report_on(facts, notes);
  report.add_fields(tuning_fields(run));
  report.rows = answer.finalists;

  report.heading(fmt::format("Conclusion ({})", facts.backend_label()));
  report.item(answer.conclusion);
  if (!answer.paste.lines.empty()) report.heading("To paste");
  add_paste(report, answer.paste);
  report.heading(model_heading(run.manifest));
  if (!answer.finalists.rows().empty()) {
    report.table(
        answer.finalists
            .view({{"setting", "setting"},
                   {"verdict", "verdict", "tied is not shown to be slower than the best"},
                   {"step", "step_us"},
                   {"sustained", "sustained_slowdown",
                    "that step when kept up, over the same in short runs"},
                   {"memory", "memory_bytes", "weights, gradients and buffers on a rank"},
                   {"peak", "peak_bytes",
                    has_activations(run.manifest.model)
                        ? "with activations and the optimizer's state"
                        : "with the optimizer's state, and without activations"},
                   {"gain over serial", "gain_over_serial", "that step over this one"},
                   {std::ranges::any_of(run.manifest.cases, has_own_settings) ? "gain over current"
                                                                              : "gain over default",
                    "gain_over_default", "that step over this one"},
                   {"buckets", "buckets"},
                   {"exposed", "exposed_comm_us", "communication that nothing hides"},
                   {"slowdown", "compute_slowdown",
                    "the layers up to backward's end, over the same alone"}})
            .without_empty_columns(),
        "In brackets: 95% intervals.");
  }
  if (const Table others = eliminated_with_memory(run); !others.rows().empty()) {
    report.heading("Eliminated in the race");
    report.table(others.view({{"setting", "setting"},
                              {"step", "step_us"},
                              {"memory", "memory_bytes"},
                              {"peak", "peak_bytes"},
                              {"rounds", "rounds"}}));
  }
  begin_details(report, run.name);
  report.section("Remarks", remarks_of(run));
  return report;
}

}  // namespace overlap
