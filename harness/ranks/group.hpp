#pragma once

#include <string>
#include <vector>

#include "harness/ranks/watchdog.hpp"

namespace overlap {

/// The ranks of a run, and how they agree. Every rank must make the same calls in the same order.
/// One rank alone never starts MPI, and so needs none of its run-time files.
class Group {
 public:
  explicit Group(Watchdog& watchdog);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_leader() const { return rank_ == 0; }
  /// The ranks on this host, in order.
  const std::vector<int>& local_ranks() const { return local_ranks_; }
  int local_rank() const;
  Watchdog& watchdog() const { return watchdog_; }

  /// Waits for every rank, asleep, so that an early rank takes no CPU from one still measuring.
  /// A timeout names the ranks that are missing.
  void meet() const;
  /// A barrier that the ranks leave close together. Call it just after meet().
  void start_together() const;

  std::vector<std::string> all_gather(const std::string& mine) const;
  std::string broadcast(const std::string& leaders) const;
  bool any(bool mine) const;
  /// The lowest rank's non-empty text, or empty.
  std::string first_complaint(const std::string& mine) const;

  void finish() const;
  [[noreturn]] void abort(int exit_code) const;

  static std::string library_version();

 private:
  Watchdog& watchdog_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<int> local_ranks_{0};
};

}  // namespace overlap
