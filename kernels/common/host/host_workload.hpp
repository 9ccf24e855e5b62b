#pragma once

namespace overlap {

/// A oneDNN kernel. Its launch() enqueues call().
class HostWorkload {
 public:
  virtual ~HostWorkload() = default;
  /// The library's call itself, on this thread.
  virtual void call() = 0;
};

}  // namespace overlap
