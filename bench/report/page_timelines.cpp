#include <algorithm>

#include "bench/advice/case_tables.hpp"
#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/decision.hpp"
#include "bench/policies/step.hpp"
#include "bench/report/folder_page.hpp"
#include "bench/tune/candidates.hpp"
#include "bench/tune/sentences.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

Fields track(const std::string& name, double time_us, const std::string& setting,
             const Value::List& bars) {
  return {{"name", applies(time_us) ? name + ": " + format_time(time_us) : name},
          {"setting", setting},
          {"bars", bars}};
}

/// Rank 0's round of median length.
Fields recorded_track(const std::string& name, const Summary& summary, const std::string& setting) {
  Value::List bars;
  for (const auto& [stream, intervals] : kTimelineStreams) {
    if (summary.timelines.empty()) break;
    for (const Interval& each : summary.timelines.front().*intervals)
      bars.emplace_back(Value::List{stream, each.begin_us, each.end_us});
  }
  return track(name, summary[&Figures::overlap_us].median, setting, bars);
}

/// Only the overlapped run is recorded, so this has one bar of the median time.
Fields whole_track(const std::string& name, const char* lane, double time_us) {
  Value::List bars;
  if (applies(time_us)) bars.emplace_back(Value::List{lane, 0.0, time_us});
  return track(name, time_us, "", bars);
}

Value::List chain_tracks(const Topic& topic, const Summary& cut) {
  const Summary& rival = topic.contest.fastest_serial();
  const auto uncut = std::ranges::find_if(topic.cases, [&](const Summary* each) {
    Case whole = rival.item;
    whole.pieces = 1;
    return each->item == whole;
  });
  Factors settings = varied_factors(topic.cases);
  std::erase_if(settings, [](const Factor& each) { return each.is("pieces"); });
  return {uncut == topic.cases.end()
              ? whole_track("Uncut", "serial", rival[&Figures::serial_us].median)
              : recorded_track("Uncut", **uncut, factors_text(settings, (*uncut)->item)),
          recorded_track("In " + size_text(cut.item), cut, factors_text(settings, cut.item))};
}

Value::List overlap_tracks(const Topic& topic, const Summary& shown) {
  const Case& item = shown.item;
  const std::string setting = factors_text(varied_factors(topic.cases), item);
  if (item.has_compute() && item.has_collective()) {
    // The gain is over this one, since a setting can slow its own run without overlap too.
    const Summary& rival = topic.is_choice() ? topic.contest.fastest_serial() : shown;
    return {whole_track("No overlap", "serial", rival[&Figures::serial_us].median),
            recorded_track("Overlapped", shown, setting)};
  }
  return {item.has_compute() ? whole_track("Alone", "compute", shown[&Figures::compute_us].median)
                             : whole_track("Alone", "comm", shown[&Figures::comm_us].median),
          recorded_track(item.has_load() ? "Beside the load" : "Again", shown, setting)};
}

double harm_in(const Summary* summary) {
  return std::fmax((*summary)[&Figures::compute_slowdown].median, 0);
}

const Summary* case_to_show(const Topic& topic) {
  const Summary* const cut =
      topic.cases.front()->item.is_chain() ? cut_case_of(topic.contest) : nullptr;
  if (cut != nullptr) return cut;
  return topic.is_choice() ? &topic.contest.chosen() : std::ranges::max(topic.cases, {}, harm_in);
}

}  // namespace

Value::List topic_timelines(const std::vector<Summary>& summaries) {
  std::vector<Topic> topics = topics_in(summaries);
  sort_by(topics, [](const Topic& each) { return -harm_in(case_to_show(each)); });
  Value::List comparisons;
  for (const Topic& topic : topics) {
    const Summary& shown = *case_to_show(topic);
    const bool is_cut = shown.item.pieces > 1;
    comparisons.emplace_back(Fields{
        {"title", is_cut ? "The pieces against the uncut run" : "One run, from start to end"},
        {"work", work_heading(topic.cases)},
        {"tracks", is_cut ? chain_tracks(topic, shown) : overlap_tracks(topic, shown)}});
  }
  return comparisons;
}

Value::List tuning_timelines(const Tuning& tuning, const Manifest& manifest) {
  const Summary* const usual = tuning.by_default();
  const Summary* const chosen = tuning.chosen().summary;
  Value::List tracks;
  const auto add = [&](const char* name, const Summary& summary) {
    tracks.emplace_back(recorded_track(name, summary, setting_text(summary.item, manifest)));
  };
  if (usual != nullptr)
    add(has_own_settings(usual->item) ? "Your current setting" : "Default", *usual);
  const auto other = std::ranges::find_if(
      tuning.finalists, [&](const Finalist& each) { return each.summary != usual; });
  if (chosen != usual && tuning.pick() != nullptr)
    add("Recommended", *chosen);
  else if (other != tuning.finalists.end())
    add("The fastest other setting", *other->summary);
  const bool is_extrapolated = std::ranges::count(chosen->notes, kExtrapolatedNote) > 0;
  return {Fields{{"title", "One training step"},
                 {"work", is_extrapolated ? "Only a few of the identical layers or micro-batches "
                                            "ran. Stretched bars stand for the rest."
                                          : ""},
                 {"tracks", tracks}}};
}

}  // namespace overlap
