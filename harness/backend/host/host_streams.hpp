#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "harness/backend/streams.hpp"

namespace overlap {

/// A long-lived thread that runs tasks in order, and sleeps when it has none.
class HostStream {
 public:
  HostStream() : thread_([this] { serve(); }) {}
  ~HostStream();

  void enqueue(std::function<void()> task);
  /// Sleeps until the queue is empty, and hands over the first exception that a task threw.
  /// Tasks after a failed one still run, since other streams may be waiting for their events.
  std::exception_ptr drain();
  /// Runs one task to its end on the stream's thread.
  void run(std::function<void()> task);
  /// The CPU time that the stream's thread has used.
  double cpu_us();

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  std::deque<std::function<void()>> tasks_;  // the front one is running
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::thread thread_;
};

class HostStreams final : public Streams {
 public:
  ~HostStreams() override { open_gate(); }

  HostStream& stream(Stream stream) { return streams_[static_cast<std::size_t>(stream)]; }

  std::size_t gate_capacity() const override { return SIZE_MAX; }
  void begin(const std::string& label, std::size_t events, bool gated) override;
  void open_gate() final;
  void record_time(Stream stream, EventId event) override;
  void record(Stream stream, EventId event) override { record_time(stream, event); }
  void wait(Stream stream, EventId event) override;
  void pause(Stream stream, double microseconds) override;
  std::optional<std::vector<double>> finish() override;

 private:
  /// Each has its own condition, so that reaching it wakes no thread that waits for another.
  struct HostEvent {
    std::mutex mutex;
    std::condition_variable changed;
    std::optional<std::chrono::steady_clock::time_point> time;

    void reach();
    void await();
  };

  std::deque<HostEvent> events_;
  std::array<HostStream, kStreamCount> streams_;
};

}  // namespace overlap
