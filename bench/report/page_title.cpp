#include <fmt/format.h>
#include <algorithm>

#include "bench/explain/causes.hpp"
#include "bench/report/folder_page.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Texts = std::vector<std::string>;

void add_once(Texts& texts, const std::string& text) {
  if (!text.empty() && std::ranges::count(texts, text) == 0) texts.push_back(text);
}

/// The one, or how many there are.
std::string named_or_counted(const Texts& names, const char* noun) {
  return names.size() == 1 ? names.front() : counted(names.size(), noun);
}

std::string work_of(const std::vector<Case>& cases) {
  Texts chains;
  Texts kernels;
  Texts rivals;
  for (const Case& item : cases) {
    if (item.is_chain()) {
      add_once(chains, format_chain(item.chain));
      continue;
    }
    if (item.names_kernel()) add_once(kernels, item.compute.text);
    if (item.has_collective()) add_once(rivals, name_of(item.collective));
    if (item.has_load()) add_once(rivals, "synthetic loads");
  }
  Texts sides;
  if (!kernels.empty()) sides.push_back(named_or_counted(kernels, "kernel"));
  if (!rivals.empty()) sides.push_back(all_of_text(rivals));
  Texts parts;
  add_once(parts, join(sides, " beside "));
  if (!chains.empty()) parts.push_back(named_or_counted(chains, "chain") + " in pieces");
  return join(parts, ", and ");
}

std::string what_was_measured(const ReportedRun& run) {
  const Manifest& manifest = run.manifest;
  if (manifest.kind == ResultKind::tuning) {
    const SchemeKind framework = own_framework(manifest.cases);
    return fmt::format("Tuning {} for {}", framework == kSerial ? "the step" : name_of(framework),
                       manifest.model_name.empty()
                           ? "a model of " + counted(manifest.model.size(), "tensor")
                           : manifest.model_name);
  }
  const std::string work =
      work_of(manifest.kind == ResultKind::explanation && !run.summaries.empty()
                  ? std::vector{real_case(run).item}
                  : manifest.cases);
  if (work.empty()) return run.name;
  return (manifest.kind == ResultKind::explanation ? "Explaining " : "Timing ") + work;
}

/// "2026-03-01T09:30:12Z" reads "2026-03-01 09:30 UTC".
std::string time_text(const std::string& created) {
  constexpr std::size_t kDate = 10;
  constexpr std::size_t kClock = 5;
  if (created.size() <= kDate + kClock) return created;
  return fmt::format("{} {} UTC", created.substr(0, kDate), created.substr(kDate + 1, kClock));
}

}  // namespace

Fields page_title(const std::vector<ShownFolder>& folders) {
  Texts works;
  Texts ranks;
  Texts processors;
  Texts times;
  for (const ShownFolder& folder : folders) {
    add_once(times, time_text(folder.created()));
    for (const ReportedRun& run : folder.runs) {
      const RunFacts facts = facts_of(run.manifest);
      add_once(works, what_was_measured(run));
      add_once(ranks, std::to_string(facts.ranks));
      add_once(processors, facts.processor + (facts.simulated ? " (simulated)" : ""));
    }
  }
  std::ranges::sort(times);
  if (times.size() > 2) times.erase(times.begin() + 1, times.end() - 1);
  const std::string what = named_or_counted(works, "different benchmark");
  return {{"what", folders.size() > 1 ? fmt::format("{}, in {} runs", what, folders.size()) : what},
          {"where", fmt::format("{} {} on {}", all_of_text(ranks),
                                ranks == Texts{"1"} ? "rank" : "ranks", all_of_text(processors))},
          {"when", join(times, " to ")}};
}

}  // namespace overlap
