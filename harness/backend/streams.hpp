#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace overlap::inline backend {

/// The side lanes carry a load, which needs both to copy both ways; or in a replayed step, the
/// optimizer, and Horovod's timer or FSDP2's copies before a gather.
enum class Lane { compute, comm, side, second_side };
inline constexpr std::size_t kLaneCount = 4;

/// A point in one lane that other lanes can wait for, numbered from 0 in each run.
using Mark = std::size_t;
inline constexpr Mark kOrigin = 0;

/// One in-order stream for each lane, and the gate that lets them start together.
class Streams {
 public:
  virtual ~Streams() = default;

  /// How many steps may be enqueued while the gate is closed.
  virtual std::size_t gate_capacity() const = 0;

  /// Gives one lane, or none, a stream of high priority, where there is such a thing. Between runs.
  virtual void raise(std::optional<Lane> /*lane*/) {}

  /// Starts a run. The origin is reached when the gate opens, or at once if there is no gate.
  virtual void begin(const std::string& label, std::size_t marks, bool gated) = 0;
  virtual void open_gate() = 0;

  /// In place of begin(), where the back end has graphs: records the steps that `enqueue` adds,
  /// none of which runs before launch_graph().
  virtual void record_graph(const std::string& /*label*/, std::size_t /*marks*/,
                            const std::function<void()>& /*enqueue*/) {}
  virtual void launch_graph() {}

  /// Reaches the mark when the lane gets here, and notes the time.
  virtual void stamp(Lane lane, Mark mark) = 0;
  /// The same without the time, which on a GPU is cheaper.
  virtual void signal(Lane lane, Mark mark) = 0;
  virtual void wait(Lane lane, Mark mark) = 0;
  /// Holds the lane up, and takes nothing that the others need.
  virtual void pause(Lane lane, double microseconds) = 0;

  /// Waits for every lane, and returns each stamp's microseconds from the origin. Returns nothing
  /// if the gate gave up waiting, which voids the run.
  virtual std::optional<std::vector<double>> finish() = 0;
  /// How often that has happened.
  virtual std::size_t gate_timeouts() const { return 0; }
};

}  // namespace overlap::inline backend
