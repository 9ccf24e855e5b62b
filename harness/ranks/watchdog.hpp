#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace overlap {

/// Gives every wait a deadline, including those inside libraries that offer none: a missing peer
/// makes NCCL and MPI spin for ever.
class Watchdog {
 public:
  /// Runs on the watchdog's thread with what was going on, and must end the process.
  using Alarm = std::function<void(const std::string&)>;
  /// Gives the warnings that a library has logged. It is called from any thread.
  using Witness = std::function<std::vector<std::string>()>;
  /// Gives a likely cause of a hang and what to try, or nothing. It runs on the watchdog's thread.
  using Adviser = std::function<std::string()>;
  /// Runs before the alarm, and must not call the watchdog.
  using LastWords = std::function<void(const std::string& what, const std::string& advice)>;

  Watchdog(double timeout_s, Alarm alarm);
  ~Watchdog();

  /// Starts the deadline afresh.
  void begin(std::string phase);
  void set_timeout(double timeout_s);
  /// Who or what the current phase is waiting for; empty when that wait is over.
  void waiting_for(std::string what);
  std::string phase() const;
  void set_witness(Witness witness);
  std::vector<std::string> warnings() const;
  void set_adviser(Adviser adviser);
  void set_last_words(LastWords last_words);

 private:
  using Clock = std::chrono::steady_clock;
  void watch(const Alarm& alarm);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::chrono::duration<double> timeout_;
  Clock::time_point began_ = Clock::now();
  std::string phase_ = "starting";
  std::string waiting_for_;
  Witness witness_ = [] { return std::vector<std::string>(); };
  Adviser adviser_;
  LastWords last_words_;
  bool stopping_ = false;
  std::thread thread_;
};

/// Names the library call in progress, for the alarm. Cheap enough for timed regions.
class LibraryCall {
 public:
  explicit LibraryCall(const char* name) { current_.store(name, std::memory_order_relaxed); }
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall() { current_.store(nullptr, std::memory_order_relaxed); }

  static const char* current() { return current_.load(std::memory_order_relaxed); }

 private:
  static inline std::atomic<const char*> current_ = nullptr;
};

}  // namespace overlap
