#include "bench/report/page.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include "bench/explain/report.hpp"
#include "bench/run/conclusion.hpp"
#include "bench/run/ranking.hpp"
#include "bench/run/series_table.hpp"
#include "bench/tune/report.hpp"
#include "harness/model/axes.hpp"
#include "harness/output/html.hpp"
#include "harness/results/heading.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap::inline report {
namespace {

Json bars_of(const Summary& summary) {
  Json bars = Json::array();
  for (const auto& [lane, intervals] : kTimelineLanes) {
    if (summary.timelines.empty()) break;
    for (const Interval& each : summary.timelines.front().*intervals)
      bars.push_back({lane, each.begin_us, each.end_us});
  }
  return {{"size", summary.item.size}, {"bars", bars}};
}

Json series_json(const std::vector<Summary>& series, const RunFacts& facts) {
  const std::optional<Ranking> ranking = rank_sizes(series);
  return {{"heading", series_heading(series)},
          {"kernel", kernel_heading(series)},
          {"setting", setting_heading(series.front().item)},
          {"conclusion", conclusion(series)},
          {"remarks", series_remarks(series, facts)},
          {"cases", json_rows(summary_table(series, facts))},
          {"timeline", ranking ? bars_of(*ranking->best) : Json()}};
}

/// With every candidate's step, for the chart, and the pick's timeline.
Json search_json(const ReportedRun& run) {
  Json json = tuning_json(run);
  json["candidates"] = Json::array();
  for (const Summary& each : run.summaries) {
    if (each.status != Status::ok) continue;
    Case any_bucket = each.item;
    any_bucket.policy.bucket = 0;
    const Estimate step = each[&Figures::overlap_us];
    json["candidates"].push_back({{"setting", setting_text(each.item)},
                                  {"line", series_name(any_bucket)},
                                  {"bucket", each.item.policy.bucket},
                                  {"final", each.stage == Stage::final},
                                  {"step_us", step.median},
                                  {"step_us_lo", step.lo},
                                  {"step_us_hi", step.hi}});
  }
  const std::optional<Tuning> tuning = judge_candidates(run.summaries);
  json["timeline"] = tuning ? bars_of(*tuning->finalists[tuning->pick].summary) : Json();
  return json;
}

Json run_json(const ReportedRun& run) {
  const Manifest& manifest = run.manifest;
  const RunFacts facts = facts_of(manifest);
  Json json = json_heading(facts);
  json["name"] = run.name;
  json["title"] = title(facts);
  json["command"] = manifest.command;
  json["created"] = manifest.created;
  json["notes"] = notes_of(manifest, run.summaries.size());
  json["machine"] = describe_environment(manifest);
  json["flags"] = Json::object();
  for (const Summary& summary : run.summaries) {
    for (const Flag flag : summary.flags)
      json["flags"][name_of(flag)] = flag_advice(flag, facts.backend);
  }
  json["series"] = Json::array();
  json["explanation"] = json["tuning"] = nullptr;
  if (manifest.kind == Command::run || run.summaries.empty()) {
    for (const auto& series : split_into_series(run.summaries))
      json["series"].push_back(series_json(series, facts));
  } else if (manifest.kind == Command::explain) {
    json["series"].push_back(series_json({run.summaries.front()}, facts));
    json["explanation"] = explanation_json(run.summaries, facts);
  } else {
    json["tuning"] = search_json(run);
  }
  return json;
}

}  // namespace

std::string html_report(const std::vector<ReportedRun>& runs) {
  Json data = Json::array();
  for (const ReportedRun& run : runs) data.push_back(run_json(run));
  std::string page = kPageBeforeData;
  // The data sits in a script element, which a "</script>" in someone's text would end.
  for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    page += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  return page + kPageAfterData;
}

}  // namespace overlap::inline report
