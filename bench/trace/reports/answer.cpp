#include "bench/trace/reports/answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "bench/trace/events/gpu_trace.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

bool casts_doubt(const std::string& note) { return note.find(kFiguresAreWrong) != note.npos; }

/// Without the file's name before it, and without its numbers.
std::string kind_of(const std::string& note) {
  if (casts_doubt(note)) return "";
  const std::size_t colon = note.rfind(": ");
  std::string kind = colon == note.npos ? note : note.substr(colon + 2);
  std::erase_if(kind, [](char letter) { return letter >= '0' && letter <= '9'; });
  return kind;
}

}  // namespace

void Answer::add(std::string text, std::string command) {
  if (!text.empty()) items.push_back({std::move(text), std::move(command)});
}

std::vector<std::string> Answer::sentences() const {
  std::vector<std::string> all = {verdict};
  std::ranges::transform(items, std::back_inserter(all), &Item::text);
  return all;
}

void end_with(Report& report, const Answer& answer, const Notes& notes) {
  Notes doubts;
  Notes shown;
  Notes rest;
  for (const Notes& alike : group_by(notes, kind_of)) {
    const std::size_t more = alike.size() - 1;
    (casts_doubt(alike[0]) ? doubts : shown)
        .push_back(more == 0 ? alike[0]
                             : fmt::format("{} (And {} more like this.)", alike[0], more));
    rest.insert(rest.end(), alike.begin() + 1, alike.end());
  }
  report.begin(Part::summary);
  for (const std::string& note : shown) report.item("Note: " + note);
  report.begin(Part::details);
  report.section("More notes", rest);
  report.begin(Part::answer);
  report.verdict(answer.verdict, doubts.empty() ? answer.tone : Tone::unsure);
  report.items(doubts);
  for (const auto& [text, command] : answer.items) {
    report.item(text);
    if (!command.empty()) report.code({command});
  }
  report.add_fields({{"notes", notes}});
  report.asides.insert(report.asides.end(), notes.begin(), notes.end());
}

Table top_of(const Table& table, std::size_t most) {
  std::vector<std::size_t> positions(std::min(most, table.rows().size()));
  std::iota(positions.begin(), positions.end(), 0);
  return table.only_rows(positions);
}

}  // namespace overlap
