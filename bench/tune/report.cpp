#include "bench/tune/report.hpp"

#include <fmt/format.h>

#include "bench/advice/case_remarks.hpp"
#include "bench/advice/case_tables.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/tune/candidates.hpp"
#include "bench/tune/sentences.hpp"
#include "bench/tune/settings_to_paste.hpp"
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
  row.add("verdict", verdict_cell(verdict, picked));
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
        fmt::format("Of {}, quick runs eliminated {} as clearly slower and {} as no faster; "
                    "summary.csv has their times. The finalists were then measured afresh.",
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
  return fmt::format("{}, {} of gradients, {}{}", counted(model.size(), "tensor"),
                     format_memory(static_cast<double>(gradient_bytes(model))),
                     !covers_forward(manifest) ? "backward only"
                     : has_forward(model)      ? "forward and backward"
                                               : "backward and an assumed forward pass",
                     micro_batches > 1 ? fmt::format(", {} micro-batches", micro_batches) : "");
}

struct Answer {
  std::optional<Tuning> tuning;
  Table finalists;
  Conclusion conclusion;
  Paste paste;
};

Answer answer_of(const ReportedRun& run) {
  Answer answer{judge_candidates(run)};
  if (!answer.tuning) {
    answer.conclusion = why_none_was_measured(run);
    return answer;
  }
  const Tuning& tuning = *answer.tuning;
  answer.conclusion = tuning_conclusion(tuning, run);
  answer.paste = settings_to_paste(tuning, run);
  for (const Finalist& each : tuning.finalists)
    answer.finalists.add(finalist_row(each, tuning, run));
  return answer;
}

Heading gain_heading(const Manifest& manifest) {
  return {std::ranges::any_of(manifest.cases, has_own_settings) ? "gain over current"
                                                                : "gain over default",
          "gain_over_default"};
}

/// What the settings that `text` names do.
std::string glossary_for(const std::string& text) {
  constexpr std::pair<std::string_view, std::string_view> kTerms[] = {
      {"group", "transformer blocks in one fully_shard"},
      {"prefetch", "how far ahead weights are gathered"},
      {"reshard", "on frees the weights after forward; off keeps them, which sends less"},
      {"sync each",
       "gradients are reduced in every micro-batch, which sends more but saves memory"},
      {"sync last", "gradients are reduced only in the last micro-batch"},
      {"replicas", "copies of the model (HSDP)"},
      {"persistence", "smaller tensors stay gathered"},
      {"reuse-distance", "weights needed again this soon are kept"},
      {"moe-overlap", "one micro-batch's forward runs beside another's backward"},
      {"max-ctas", "the most SMs that NCCL may use"},
      {"tp-ctas", "NCCL's SMs for tensor parallelism"},
      {"ep-ctas", "NCCL's SMs for the experts"}};
  Sentences meanings;
  for (const auto& [term, meaning] : kTerms) {
    if (text.find(fmt::format(" {} ", term)) != std::string::npos)
      meanings.push_back(fmt::format("{}: {}.", term, meaning));
  }
  return paragraph(meanings);
}

/// The pick, the default and no overlap, and the fastest of the rest while there is room.
void add_leaders(Report& report, const Tuning& tuning, const Paste& paste, const ReportedRun& run) {
  constexpr std::size_t kLongPaste = 8;
  const std::size_t most_rows = paste.lines.size() < kLongPaste ? 4 : 3;
  std::vector<const Finalist*> shown;
  for (const Finalist& each : tuning.finalists) shown.push_back(&each);
  sort_by(shown, [&](const Finalist* each) {
    const Case& item = each->summary->item;
    return std::tuple(each->summary != tuning.pick(), each->summary != tuning.by_default(),
                      item.scheme.kind != kSerial || !tuning.is_untouched(item), each);
  });
  shown.resize(std::min(shown.size(), most_rows));
  std::ranges::sort(shown);

  Table table;
  std::string settings;
  const std::string own = name_of(tuning.framework) + ", ";
  const Summary* const usual = tuning.by_default();
  for (const Finalist* each : shown) {
    const Summary& summary = *each->summary;
    std::string setting = setting_text(summary.item, run.manifest);
    // Like any other setting, a variable is named only where it differs from the default's.
    if (const std::string variables = ", " + format_variables(summary.item.env);
        usual != nullptr && summary.item.env == usual->item.env && setting.ends_with(variables))
      setting.resize(setting.size() - variables.size());
    settings += " " + setting + " ";
    std::ranges::replace(settings, ',', ' ');
    if (summary.item.scheme.kind == kSerial)
      setting.replace(0, name_of(kSerial).size(), "no overlap");
    else if (setting.starts_with(own))
      setting.erase(0, own.size());
    Row row;
    row.add("setting", setting);
    row.add("step", Cell::time(summary[&Figures::overlap_us].median));
    row.add("peak", memory_cell(each->peak_bytes).shown_if(applies(each->memory_bytes)));
    row.add("verdict", verdict_cell(tuning.pick() == nullptr ? "" : name_of(each->verdict),
                                    &summary == tuning.pick()));
    table.add(std::move(row));
  }
  report.table(
      table
          .view({{name_of(tuning.framework) + " setting", "setting"},
                 {"step", "step"},
                 {has_activations(run.manifest.model) ? "peak memory" : "peak, no activations",
                  "peak"},
                 {"verdict", "verdict"}})
          .without_empty_columns(),
      glossary_for(settings));
}

/// A paste that is not the thing to do now goes to the details.
void end_with_answer(Report& report, Answer answer, const RunFacts& facts) {
  Paste& paste = answer.paste;
  if (answer.tuning && answer.tuning->advice == Advice::keep_default) {
    if (!paste.lines.empty()) report.heading("The default, written out");
    add_paste(report, paste);
    answer.conclusion.caveats.push_back(paste.not_modelled);
    paste.lines.clear();
  } else if (!paste.other_form.empty()) {
    answer.conclusion.caveats.emplace_back(
        "If accelerate's YAML file sets up FSDP, use the YAML that --verbose shows, or the page's "
        "Details.");
  }
  if (!paste.other_form.empty()) {
    report.heading("For accelerate's YAML file");
    report.code(paste.other_form);
  }
  add_answer(report, answer.conclusion, paste, facts);
}

void add_finalists(Report& report, const Table& finalists, const Manifest& manifest) {
  report.heading("The finalists");
  report.table(
      finalists
          .view(
              {{"setting", "setting"},
               {"verdict", "verdict"},
               {"step", "step_us"},
               {"sustained", "sustained_slowdown",
                "how many times as long it takes when kept up as in training"},
               {"model memory", "memory_bytes", "weights, gradients and buffers on a rank"},
               {"peak memory", "peak_bytes",
                has_activations(manifest.model)
                    ? "with activations and the optimizer's state"
                    : "with the optimizer's state, and without activations"},
               {"gain from overlap", "gain_over_serial",
                "how many times as fast as no overlap (serial)"},
               gain_heading(manifest),
               {"messages", "buckets", "the collectives that carry gradients"},
               {"exposed", "exposed_comm_us", "communication that nothing hides"},
               {"slowdown", "compute_slowdown", "how many times as long the layers take as alone"}})
          .without_empty_columns());
}

}  // namespace

Fields tuning_fields(const ReportedRun& run) {
  const Answer answer = answer_of(run);
  Fields fields = {{"model", model_heading(run.manifest)},
                   {"conclusion", answer.conclusion.text()},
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

  report.heading(model_heading(run.manifest));
  if (answer.tuning) add_leaders(report, *answer.tuning, answer.paste, run);

  begin_details(report, run.name);
  if (answer.tuning) {
    add_finalists(report, answer.finalists, run.manifest);
    report.heading("The conclusion in full");
    report.item(answer.conclusion.text());
  }
  if (const Table others = eliminated_with_memory(run); !others.rows().empty()) {
    report.heading("Eliminated by quick runs");
    report.table(others.view({{"setting", "setting"},
                              {"step", "step_us"},
                              {"model memory", "memory_bytes"},
                              {"peak memory", "peak_bytes"},
                              {"rounds", "rounds"}}));
  }
  report.section("Remarks", remarks_of(run));
  end_with_answer(report, answer, facts);
  return report;
}

}  // namespace overlap
