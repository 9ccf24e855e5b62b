#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <optional>
#include "harness/base/files.hpp"

namespace overlap {

/// Takes NCCL's log into memory.
class NcclListener {
 public:
  /// Before the first call to NCCL. It leaves alone a log that the user has asked for, unless it
  /// `insists`, or that log would have had only warnings.
  void start(bool insists);
  /// Of starting up and connecting, with every warning. Any thread may ask.
  std::string text() const;
  /// Runs `collectives`, and returns NCCL's account of how it did them: nothing where the log is
  /// the user's, or NCCL is too old to change what it logs.
  std::optional<std::string> tuning_during(const std::function<void()>& collectives);

 private:
  /// Returns the text of the file that it leaves.
  std::string listen_to(const char* subsystem);

  mutable std::mutex mutex_;
  std::unique_ptr<MemoryFile> file_;
  std::string earlier_;
};

}  // namespace overlap
