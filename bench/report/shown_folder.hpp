#pragma once

#include "bench/results/parts.hpp"
#include "bench/results/reported_run.hpp"

namespace overlap {

/// A folder as the user named it, with its run, or one for each number of ranks.
struct ShownFolder {
  std::string name;
  std::vector<ReportedRun> runs;

  bool has_parts() const { return runs.front().name != name; }
  const std::string& created() const { return runs.front().manifest.created; }
  std::string host() const { return describe_environment(runs.back().manifest).at("host"); }
};

/// Throws InputError.
inline ShownFolder read_folder(const std::string& name) {
  ShownFolder folder{name, {}};
  for (const std::string& path : runs_in(name)) folder.runs.push_back(read_run(path));
  return folder;
}

}  // namespace overlap
