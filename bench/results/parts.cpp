#include "bench/results/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include "bench/results/result_folder.hpp"
#include "bench/results/saved_run.hpp"
#include "harness/base/json.hpp"

namespace overlap {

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
