#include <fmt/format.h>
#include <algorithm>

#include "bench/explain/causes.hpp"
#include "bench/report/folder_page.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Texts = std::vector<std::string>;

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
      add_new_notes({format_chain(item.chain)}, chains);
      continue;
    }
    if (item.names_kernel()) add_new_notes({item.compute.text}, kernels);
    if (item.has_collective()) add_new_notes({name_of(item.collective)}, rivals);
    if (item.has_load()) add_new_notes({"synthetic loads"}, rivals);
  }
  Texts sides;
  if (!kernels.empty()) sides.push_back(named_or_counted(kernels, "kernel"));
  if (!rivals.empty()) sides.push_back(all_of_text(rivals));
  Texts parts;
  if (!sides.empty()) parts.push_back(join(sides, " beside "));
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
    add_new_notes({time_text(folder.created())}, times);
    for (const ReportedRun& run : folder.runs) {
      const RunFacts facts = facts_of(run.manifest);
      add_new_notes({what_was_measured(run)}, works);
      add_new_notes({std::to_string(facts.ranks)}, ranks);
      add_new_notes({facts.processor + (facts.simulated ? " (simulated)" : "")}, processors);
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
