#include "bench/results/reported_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "bench/results/result_folder.hpp"
#include "harness/base/json.hpp"

namespace overlap {
namespace {

ReportedRun read_own_cases(const std::string& folder) {
  const SavedRun saved = read_saved_run(folder);
  ReportedRun run{folder, saved.manifest, {}};
  const RunFacts facts = facts_of(saved.manifest);
  for (const Measurement& measurement : saved.finished)
    run.summaries.push_back(summarise(measurement, facts));
  return run;
}

}  // namespace

std::vector<std::string> ReportedRun::notes() const {
  std::vector<std::string> all = notes_of(manifest, count_finished(summaries));
  if (lacks_remedies()) all.emplace_back("The run is unfinished: its remedies were not measured.");
  return all;
}

ReportedRun read_run(const std::string& folder) {
  ReportedRun run = read_own_cases(folder);
  if (run.manifest.kind == ResultKind::explanation) run.remedies = read_remedies(folder);
  return run;
}

std::shared_ptr<const ReportedRun> read_remedies(const std::filesystem::path& folder) {
  if (!exists(folder / kRemediesFolder / kManifestFile)) return nullptr;
  return std::make_shared<const ReportedRun>(read_own_cases(folder / kRemediesFolder));
}

Fields fields_of(const RunFacts& facts) {
  return {{"backend", name_of(facts.backend)},
          {"simulated", facts.simulated},
          {"ranks", facts.ranks},
          {"processor", facts.processor}};
}

std::string title(const RunFacts& facts) {
  return title(facts, counted(static_cast<std::size_t>(facts.ranks), "rank"));
}

std::string title(const RunFacts& facts, const std::string& ranks) {
  return fmt::format("{} back end{}, {} on {}{}", name_of(facts.backend),
                     facts.simulated ? " (simulated)" : "", ranks, facts.processor,
                     facts.backend == BackendKind::host
                         ? ". These are CPU figures, and say nothing about GPUs."
                         : "");
}

Report report_on(const RunFacts& facts, const std::vector<std::string>& notes) {
  Report report;
  report.heading(title(facts));
  report.items(notes);
  report.fields = fields_of(facts);
  report.add_fields({{"notes", notes}});
  return report;
}

std::filesystem::path part_for(const std::filesystem::path& folder, int ranks) {
  return folder / fmt::format("ranks-{}", ranks);
}

std::vector<int> rank_counts_in(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kManifestFile;
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || !marked_with(fmt::format("\"{}\"", kScalingKind))(path))
    return {};
  try {
    const Json json = Json::parse(read_text_file(path, kGiB));
    if (json.value("kind", "") != kScalingKind || json.at("format_version") != kFormatVersion)
      return {};
    return json.at("ranks").get<std::vector<int>>();
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
}

std::vector<std::string> runs_in(const std::string& folder) {
  const std::vector<int> counts = rank_counts_in(folder);
  if (counts.empty()) return {folder};
  std::vector<std::string> runs;
  for (const int ranks : counts) {
    if (exists(part_for(folder, ranks) / kManifestFile)) runs.push_back(part_for(folder, ranks));
  }
  if (runs.empty()) throw InputError(folder + " holds no run yet. Finish it with --resume");
  return runs;
}

void open_for_parts(const std::filesystem::path& folder, const std::vector<int>& rank_counts,
                    const std::string& command, bool resume) {
  require_usable_folder(folder, resume);
  if (resume) {
    if (rank_counts_in(folder) == rank_counts) return;
    throw InputError(fmt::format("cannot resume {}: it was not measured with -g {}",
                                 folder.string(), fmt::join(rank_counts, ",")));
  }
  create_directories(folder);
  replace_file(folder / kManifestFile, json_text({{"format_version", kFormatVersion},
                                                  {"version", OVERLAP_VERSION},
                                                  {"kind", kScalingKind},
                                                  {"command", command},
                                                  {"ranks", rank_counts}}));
}

bool holds_inner_run(const std::filesystem::path& part) {
  if (is_symlink(part))
    throw InputError(fmt::format("cannot use {} for results: it is a link", part.string()));
  return exists(part / kManifestFile);
}

}  // namespace overlap
