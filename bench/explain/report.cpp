#include "bench/explain/report.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include "bench/explain/remedies.hpp"
#include "bench/run/conclusion.hpp"
#include "bench/run/series_table.hpp"
#include "harness/model/axes.hpp"
#include "harness/output/text_table.hpp"
#include "harness/results/heading.hpp"
#include "harness/results/row.hpp"

namespace overlap::inline explain {
namespace {

bool was_run(const Cause& cause) {
  return cause.stand_in != nullptr && cause.stand_in->status == Status::ok &&
         cause.stand_in->item.has_load();
}
double achieved(const Cause& cause) {
  return was_run(cause) ? (*cause.stand_in)[&Figures::load_achieved].median : kNone;
}

std::string load_text(const Cause& cause) {
  if (!was_run(cause)) return "";
  const Case& item = cause.stand_in->item;
  if (!item.has_stand_in()) return format_load(item.load);
  return format_load(item.load) + (item.load.kind == LoadKind::pcie
                                       ? " of " + format_bytes(item.size)
                                       : " for " + format_short_time(item.pulse_us));
}

Table causes_table(const Explanation& explanation, const RunFacts& facts) {
  Table table;
  const Summary& real = *explanation.real;
  for (const Cause& cause : explanation.causes) {
    const Remedy remedy = cause.is_named() ? remedy_for(cause.kind, real, facts) : Remedy{};
    Row row;
    row.text("cause", name_of(cause.kind));
    row.text("verdict", name_of(cause.blame));
    row.estimate("compute_slowdown", cause.slowdown, 4);
    row.number("compute_lost_us", cause.lost_us, 3);
    row.estimate("real_slowdown", real[&Figures::compute_slowdown], 4);
    row.number("real_lost_us", real[&Figures::compute_lost_us].median, 3);
    row.estimate("unexplained", explanation.unexplained, 4);
    row.text("load", load_text(cause));
    row.number("load_achieved", achieved(cause), 3);
    row.text("load_unit", was_run(cause) ? load_unit(cause.stand_in->item.load.kind) : "");
    row.text("backend", facts.backend_label());
    row.text("case", case_name(real.item));
    row.text("detail", cause.detail);
    row.text("remedy", remedy.advice);
    row.text("command", remedy.command);
    std::move(row).append_to(table);
  }
  return table;
}

Table readable_table(const Explanation& explanation) {
  Table table{{{"cause"},
               {"verdict"},
               {"compute slowdown", true},
               {"lost", true},
               {"load asked for"},
               {"achieved", true}},
              {}};
  for (const Cause& cause : explanation.causes) {
    table.rows.push_back(
        {name_of(cause.kind), name_of(cause.blame), format_ratio(cause.slowdown),
         applies(cause.lost_us) ? format_time(cause.lost_us) : "", load_text(cause),
         was_run(cause)
             ? fmt::format("{:.1f} {}", achieved(cause), load_unit(cause.stand_in->item.load.kind))
             : ""});
  }
  return table;
}

std::string what_happens(const Explanation& explanation) {
  const Summary& real = *explanation.real;
  const std::string slowdown = format_times(real[&Figures::compute_slowdown]);
  if (explanation.slows) {
    return fmt::format(
        "Calls that meet the collective take {} as long, and compute loses {} of {}.", slowdown,
        format_time(real[&Figures::compute_lost_us].median),
        format_time(real[&Figures::compute_us].median));
  }
  if (real.is_host_limited()) {
    return "The host's CPU could not enqueue the work fast enough, which hides any other cause. "
           "Use larger sizes or shapes, or --launch live to study that.";
  }
  if (real.verdict(&Figures::compute_slowdown) == Verdict::inconclusive) {
    return fmt::format(
        "Whether compute slows down is inconclusive: {}. More rounds would narrow this.", slowdown);
  }
  if (real.verdict(&Figures::compute_slowdown) == Verdict::above) {
    return fmt::format(
        "Stamped calls take {} as long, but without the stamps compute loses no measurable time.",
        slowdown);
  }
  return fmt::format("Compute does not slow down beside this collective: {}.", slowdown);
}

/// The causes that are sized against the real slowdown, and got this verdict.
std::string causes_with(const Explanation& explanation, Blame blame) {
  std::vector<std::string> found;
  for (const Cause& cause : explanation.causes) {
    if (cause.blame == blame && cause.kind <= CauseKind::clocks)
      found.push_back(name_of(cause.kind));
  }
  return join(found, ", ");
}

std::string what_reproduces(const Explanation& explanation) {
  const std::string whole = causes_with(explanation, Blame::reproduces);
  const std::string part = causes_with(explanation, Blame::partly);
  if (whole.empty() && part.empty()) return "No load reproduces it, so it stays unexplained.";
  return fmt::format(
      "{}{}{} stays unexplained: the real slowdown is {} that of the worst load.",
      whole.empty() ? "" : "Reproduced by: " + whole + ". ",
      part.empty() ? "" : "In part by: " + part + "; causes do not add up. ",
      judge(explanation.unexplained) == Verdict::above ? "Some" : "Nothing measurable",
      format_times(explanation.unexplained));
}

std::string conclusion_of(const Explanation& explanation) {
  const Summary& real = *explanation.real;
  if (real.status != Status::ok)
    return fmt::format("Nothing was explained: the case {}: {}.",
                       real.status == Status::failed ? "failed" : "was skipped", real.reason);
  if (real.has(Flag::shared_gpu) || real.missed_each_other()) return conclusion({real});
  std::vector<std::string> sentences = {what_happens(explanation)};
  if (explanation.slows) sentences.push_back(what_reproduces(explanation));
  for (const Cause& cause : explanation.causes) {
    if (!cause.is_named() || cause.kind <= CauseKind::clocks) continue;
    sentences.push_back(cause.kind == CauseKind::control ? "The A/A control failed."
                                                         : fmt::format("Also, {}.", cause.detail));
  }
  return join(sentences, " ");
}

}  // namespace

Json explanation_json(const std::vector<Summary>& summaries, const RunFacts& facts) {
  const Explanation explanation = find_causes(summaries, facts);
  return {{"case", case_name(summaries.front().item)},
          {"conclusion", conclusion_of(explanation)},
          {"causes", json_rows(causes_table(explanation, facts))}};
}

std::string explanation_report(const std::vector<Summary>& summaries, const RunFacts& facts,
                               const std::vector<std::string>& notes, Format format) {
  const Explanation explanation = find_causes(summaries, facts);
  if (format == Format::csv) return to_csv(causes_table(explanation, facts));
  if (format == Format::json) {
    Json json = json_heading(facts);
    json["notes"] = notes;
    json.update(explanation_json(summaries, facts));
    return json_text(json);
  }
  Page page(format);
  page.heading(title(facts));
  for (const std::string& note : notes) page.item(note);
  add_series(page, {summaries.front()}, facts);
  if (!explanation.causes.empty()) {
    page.heading("Each cause alone, in the collective's place");
    page.table(readable_table(explanation));
  }
  for (const Cause& cause : explanation.causes) {
    if (!cause.detail.empty()) page.item(name_of(cause.kind) + ": " + cause.detail);
  }
  page.heading(fmt::format("Conclusion ({})", facts.backend_label()));
  page.item(conclusion_of(explanation));
  for (const Cause& cause : explanation.causes) {
    if (!cause.is_named()) continue;
    const Remedy remedy = remedy_for(cause.kind, *explanation.real, facts);
    page.heading("Remedy for " + name_of(cause.kind));
    page.item(remedy.advice + " To test it:");
    page.code({remedy.command});
  }
  return page.text();
}

}  // namespace overlap::inline explain
