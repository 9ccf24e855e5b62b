#pragma once

#include <functional>
#include <memory>

#include "harness/base/files.hpp"
#include "harness/base/own_files.hpp"
#include "harness/model/summary.hpp"
#include "harness/results/saved_run.hpp"

namespace overlap::inline results {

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
  /// As amend_manifest, but a large manifest may be written a few series later.
  void keep_pilots(const std::map<std::string, int>& pilots);
  void add(const std::vector<Measurement>& series);
  /// Brings the manifest and benchmark.json up to date.
  void finish();

 private:
  void lock();
  void write_manifest();
  void write_benchmark();
  struct Rows {
    std::string samples, timelines, summary;
  };
  Rows take_in(const std::vector<Measurement>& measurements);

  std::filesystem::path folder_;
  std::unique_ptr<Descriptor> lock_;
  Manifest manifest_;
  RunFacts facts_;
  std::vector<Summary> summaries_;
  std::unique_ptr<GrowingFile> summary_file_;
  // These two files are written whole, so only as often as keeps the cost in step with the folder.
  std::size_t manifest_debt_ = 0;  // bytes of samples to save before pilots cause another write
  bool manifest_lags_ = false;
  std::size_t cases_in_benchmark_ = 0;
};

}  // namespace overlap::inline results
