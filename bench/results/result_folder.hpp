#pragma once

#include <functional>
#include <memory>

#include "bench/results/saved_run.hpp"
#include "harness/base/files.hpp"
#include "harness/figures/summary.hpp"

namespace overlap {

/// A name under results/ that no other run will pick.
std::string default_folder_name(BackendKind backend);

/// Throws InputError unless a run could start, or resume, in the folder. Changes nothing.
void require_usable_folder(const std::filesystem::path& folder, bool resume);

/// The folder that a run writes, locked against other runs. Whenever the run dies, the cases in
/// summary.csv are whole.
class ResultFolder {
 public:
  /// Throws InputError if the folder is taken, or holds a different run. The measured cases of the
  /// `reopened` contests become `partial` again.
  ResultFolder(std::filesystem::path folder, Manifest manifest, bool resume,
               const std::set<std::string>& reopened = {});

  const Manifest& manifest() const { return manifest_; }
  const RunFacts& facts() const { return facts_; }
  const std::vector<Summary>& summaries() const { return summaries_; }

  void amend_manifest(const std::function<void(Manifest&)>& change);
  /// As amend_manifest, but a large manifest may be written a few series later.
  void keep_pilots(const std::map<std::string, int>& pilots);
  /// The rounds of a `partial` case that is here already join its earlier ones.
  void add(const std::vector<Measurement>& measurements);
  /// Puts the cases in the order of the sweep, and brings every file up to date. Call it last.
  void finish();

 private:
  void lock();
  void write_manifest();
  void write_benchmark();
  void write_summary();
  struct Rows {
    std::string samples, timelines;
  };
  Rows take_in(const std::vector<Measurement>& measurements);
  /// Writes the rows of a contest anew, since each depends on the others.
  void rank(const std::string& contest);
  void drop_losers(const std::string& contest, const Variables& just_launched);
  std::vector<Summary> members_of(const std::string& contest) const;
  void restore_order();

  std::filesystem::path folder_;
  std::unique_ptr<Descriptor> lock_;
  Manifest manifest_;
  RunFacts facts_;
  std::vector<Summary> summaries_;
  std::vector<std::string> rows_;                             // one for each summary
  std::map<std::string, std::vector<std::size_t>> contests_;  // the positions of their summaries
  std::map<std::string, std::pair<std::size_t, Measurement>> partial_;  // each with its position
  std::unique_ptr<GrowingFile> summary_file_;
  bool summary_lags_ = false;     // a row that the file has is out of date
  std::size_t summary_debt_ = 0;  // as manifest_debt_
  // These two files are written whole, so only as often as keeps the cost in step with the folder.
  std::size_t manifest_debt_ = 0;  // bytes of samples to save before pilots cause another write
  bool manifest_lags_ = false;
  std::size_t cases_in_benchmark_ = 0;
};

}  // namespace overlap
