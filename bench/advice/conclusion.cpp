#include "bench/advice/conclusion.hpp"

#include "harness/base/text.hpp"

namespace overlap {

std::string paragraph(Sentences sentences) {
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string Conclusion::text() const {
  return paragraph({verdict, paragraph(reasons), paragraph(caveats), paragraph(details)});
}

void add_answer(Report& report, const Conclusion& conclusion, const Paste& paste) {
  report.begin(Part::answer);
  report.verdict(conclusion.verdict, conclusion.tone);
  for (const std::string& text : {paragraph(conclusion.reasons), paragraph(conclusion.caveats)}) {
    if (!text.empty()) report.item(text);
  }
  add_paste(report, paste);
}

}  // namespace overlap
