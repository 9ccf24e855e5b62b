#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "harness/analysis/summary.hpp"
#include "harness/core/files.hpp"
#include "harness/results/saved_run.hpp"

namespace overlap {

/// A name under results/ that no other run will pick.
std::string default_folder_name(BackendKind backend);

/// Throws InputError unless a run could start, or resume, in the folder. Changes nothing.
void require_usable_folder(const std::filesystem::path& folder, bool resume);

/// The folder that a run writes, locked against other runs. Whenever the run dies, the cases in
/// summary.csv are whole.
class ResultFolder {
 public:
  /// Throws InputError if the folder is taken, or holds a different run.
  ResultFolder(std::filesystem::path folder, Manifest manifest, bool resume);

  const Manifest& manifest() const { return manifest_; }
  const RunFacts& facts() const { return facts_; }
  const std::vector<Summary>& summaries() const { return summaries_; }

  void amend_manifest(const std::function<void(Manifest&)>& change);
  void add(const std::vector<Measurement>& series);
  /// Brings benchmark.json up to date.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;
  void lock();
  struct Rows {
    std::string samples, timelines;
  };
  Rows take_in(const std::vector<Measurement>& measurements);

  std::filesystem::path folder_;
  std::unique_ptr<Descriptor> lock_;
  Manifest manifest_;
  RunFacts facts_;
  std::vector<Summary> summaries_;
  std::string summary_text_;
  Clock::time_point benchmark_due_;
};

}  // namespace overlap
