#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/virtual_gpu/scenario.hpp"

namespace virtual_gpu {

inline constexpr int kSms = 132;
inline constexpr int kCollectiveSms = 16;

/// One recording of an event: the time at which its stream reached it.
using Occurrence = std::shared_ptr<std::optional<double>>;

/// An entry in a stream.
struct Operation {
  enum class Kind {
    marker,       // takes no SMs: a record or a wait
    gate,         // stops the clock until it opens
    copy,         // takes no SMs
    kernel,       // runs on whatever SMs are free, and the slower for fewer
    cooperative,  // needs every SM at once
    occupier,     // holds `sms`
    collective,   // holds `sms`
  };
  Kind kind = Kind::marker;
  double work_us = 0;
  int sms = 0;
  Occurrence awaited = {};
  double signal_us = 0;  // from that until this stream knows of it
  /// For what depends on the host or on other ranks: how long the operation waits before its
  /// work starts, once that is known. The clock stands still until then.
  std::function<std::optional<double>()> delay_us = {};
  /// With this lower bound for it, the clock goes on until the operation could have ended.
  std::function<double()> least_delay_us = {};
  std::function<void(double begin_us, double end_us)> on_end = {};

  bool streams_memory = false;
  const char* name = nullptr;  // of a kernel that a profiler would see
  int blocks = kSms;
  std::size_t entries = 1;  // that it takes in its stream's queue

  double enqueued_us = 0;
  double wait_us = 0;  // what is left of `delay_us`
  /// The times that have passed while `delay_us` was not known, each with its speed.
  std::vector<std::pair<double, double>> unspent = {};
  std::optional<double> first_in_line_us = {};
  std::optional<double> begin_us = {};
};

/// What a capture has recorded, in the order of the calls.
struct Graph {
  cudaStream_t origin = nullptr;
  std::vector<std::pair<cudaStream_t, Operation>> operations = {};
  std::set<cudaStream_t> streams = {};
  std::set<cudaStream_t> unjoined = {};  // with work that the origin does not wait for
};

/// Streams on a virtual clock, which moves only while the host waits or asks. The host has a clock
/// too, which launches move on.
class Device {
 public:
  void add_stream(cudaStream_t stream, int priority);
  void enqueue(cudaStream_t stream, Operation operation);

  /// Runs as far as it can without waiting. True if the stream is then empty.
  bool query(cudaStream_t stream);
  void synchronize(cudaStream_t stream);
  void synchronize_all();
  bool is_idle() const;

  /// While it is set, work on its streams is recorded and not run.
  std::optional<Graph> capture;
  void require_no_capture(const std::string& call) const;
  bool has_high_priority(cudaStream_t stream) const { return priorities_.at(stream) != 0; }
  /// All at once, however long the queues.
  void launch(const Graph& graph);

  /// For calls that can wait for the whole device, and so deadlock against a closed gate.
  void require_no_closed_gate(const std::string& rule, const std::string& call) const;
  /// The first launch of any code loads it, which is such a call.
  void note_launch(const std::string& code);

  /// Between runs each reading takes a microsecond, so that nothing there takes no time at all.
  double read_host_clock_us() { return host_us_ += is_idle() ? 1 : 0; }
  /// The ranks leave a barrier at one moment, which ties their clocks together.
  void leave_barrier();
  double shared_time_us() const { return now_us_ - barrier_us_; }
  /// As a share of the full one.
  double clock() const;

  std::function<void(const Operation&, double begin_us, double end_us)> on_kernel_end;
  double launch_us = scenario().enqueue_us;  // the host's time for each

 private:
  using Queue = std::deque<Operation>;
  Queue& queue_of(cudaStream_t stream);
  bool step();
  double start_what_fits();
  double learn_delays();
  void end_first_of(cudaStream_t stream);
  int held_sms(Operation::Kind kind) const;
  bool is_running(Operation::Kind kind) const;
  double speed_of(const Operation& operation) const;

  std::map<cudaStream_t, Queue> streams_;
  std::map<cudaStream_t, int> priorities_;
  std::map<cudaStream_t, std::size_t> entries_;
  std::set<std::string> loaded_code_;
  double now_us_ = 0;
  double host_us_ = 0;
  double barrier_us_ = 0;
  double overlapped_share_ = 0;  // of the recent past, which the power cap follows
  double noise_ = 0;             // of this run
  std::function<std::optional<double>()> gate_delay_us_;  // of the gate that is queued
};

Device& device();

/// The bus id's number of the GPU that cudaSetDevice chose.
int current_bus();
bool has_chosen_device();

}  // namespace virtual_gpu
