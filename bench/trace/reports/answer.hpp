#pragma once

#include <string>
#include <vector>

#include "harness/output/report.hpp"

namespace overlap {

using Notes = std::vector<std::string>;

/// How a view of `trace` ends.
struct Answer {
  struct Item {
    std::string text;
    std::string command = {};  // to which the text leads
  };

  std::string verdict;
  Tone tone = Tone::fine;
  std::vector<Item> items = {};

  /// Empty text is left out.
  void add(std::string text, std::string command = "");
  /// For JSON: the verdict, and the items so far.
  std::vector<std::string> sentences() const;
};

/// Adds the notes and the answer. Of notes that are alike, as when every rank's file has one, only
/// the first is shown without --verbose. One that puts the figures in doubt is part of the answer.
void end_with(Report& report, const Answer& answer, const Notes& notes);

/// At most its first rows.
Table top_of(const Table& table, std::size_t most);

}  // namespace overlap
