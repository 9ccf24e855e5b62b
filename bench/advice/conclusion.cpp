#include "bench/advice/conclusion.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace overlap {

std::string paragraph(Sentences sentences) {
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string Conclusion::text() const {
  return paragraph({verdict, paragraph(reasons), remedy, paragraph(caveats), paragraph(details)});
}

Conclusion withheld(std::string verdict, Sentences reasons) {
  return {.verdict = std::move(verdict), .reasons = std::move(reasons), .is_withheld = true};
}

Conclusion followed_by(Conclusion first, const Conclusion& second, const char* lead_in) {
  if (first.verdict.empty()) return second;
  first.reasons.push_back(paragraph({lead_in, second.verdict, paragraph(second.reasons)}));
  std::ranges::copy(second.caveats, std::back_inserter(first.caveats));
  std::ranges::copy(second.details, std::back_inserter(first.details));
  return first;
}

void add_answer(Report& report, const Conclusion& conclusion, const Paste& paste,
                const RunFacts& facts) {
  // The title says so too, but the answer is what people see last, and quote.
  const char* const origin = facts.simulated                      ? "These figures are simulated."
                             : facts.backend == BackendKind::host ? "These are CPU figures."
                                                                  : "";
  report.begin(Part::answer);
  report.verdict(conclusion.verdict, conclusion.tone);
  const auto add = [&](const Sentences& sentences) {
    if (const std::string text = paragraph(sentences); !text.empty()) report.item(text);
  };
  add(conclusion.reasons);
  add({conclusion.remedy});
  if (paste.lines.empty()) return add({paragraph(conclusion.caveats), origin});
  if (std::ranges::all_of(paste.lines,
                          [](const std::string& line) { return line.starts_with("# "); })) {
    // Comments alone are nothing to paste.
    Sentences steps;
    for (const std::string& line : paste.lines) steps.push_back(line.substr(2));
    add({"In your job: " + join(steps, "; ") + "."});
    return add({paragraph(conclusion.caveats), paste.not_modelled, origin});
  }
  add({paragraph(conclusion.caveats), "To paste:"});
  add_paste(report, {paste.lines, paragraph({paste.not_modelled, origin})});
}

}  // namespace overlap
