#pragma once

#include "bench/advice/paste.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Any of them may be empty, and is then left out.
using Sentences = std::vector<std::string>;

std::string paragraph(Sentences sentences);

/// What a measurement shows, sorted by how soon a reader needs it.
struct Conclusion {
  std::string verdict;  // one sentence, with the decision
  Tone tone = Tone::unsure;
  Sentences reasons = {};
  Sentences caveats = {};  // without which the verdict could mislead, and so are never hidden
  Sentences details = {};
  std::string remedy = {};   // what to do, where the verdict is a diagnosis
  bool is_withheld = false;  // the measurement allowed no decision at all

  /// All of it, for programs and for --verbose.
  std::string text() const;
};

Conclusion withheld(std::string verdict, Sentences reasons = {});

/// `second` becomes a reason for `first`, after `lead_in`. Either may be empty.
Conclusion followed_by(Conclusion first, const Conclusion& second, const char* lead_in = "");

/// Ends the report with the verdict, its reasons and caveats, and what to paste.
void add_answer(Report& report, const Conclusion& conclusion, const Paste& paste,
                const RunFacts& facts);

}  // namespace overlap
