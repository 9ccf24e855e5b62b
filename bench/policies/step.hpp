#pragma once

#include "bench/policies/buckets.hpp"

namespace overlap {

enum class Phase { forward, backward, update };

inline Names<Phase> spellings_of(Phase /*tag*/) {
  using enum Phase;
  return {"phase", {{"forward", forward}, {"backward", backward}, {"update", update}}};
}

/// One collective.
struct Transfer {
  Phase phase;
  CollectiveKind collective;
  DataType stored, sent;  // they differ under compression
  Bytes elements;         // of the larger of its input and output
  std::vector<Piece> pieces =
      {};  // the gradients that it reduces, or those whose weights it gathers

  Bytes bytes() const { return elements * element_bytes(sent); }
  bool reduces_gradients() const {
    return collective != CollectiveKind::all_gather && !pieces.empty();
  }
  bool operator==(const Transfer&) const = default;
};

enum class TaskKind {
  forward,
  backward,
  collective,
  copy_in,
  copy_out,
  narrow,
  widen,
  update,
  wait
};

/// `staging` is for copies that run beside both compute and the collectives.
enum class Queue { compute, comm, optimizer, staging };
inline constexpr std::size_t kQueueCount = 4;

inline constexpr std::size_t kNoSubject = SIZE_MAX;

/// What the host puts on a stream. It starts when the one before it in its queue has ended, and
/// `delay_us` after the task numbered `after` has.
struct Task {
  TaskKind kind;
  Queue queue;
  std::size_t subject = kNoSubject;  // the layer of forward and backward; otherwise a transfer
  std::optional<std::size_t> after = {};
  double delay_us = 0;
  // The part of its transfer that a copy, a cast or an update passes over.
  Bytes offset = 0, elements = 0;
  DataType type = DataType::fp32;

  bool is_layer() const { return kind == TaskKind::forward || kind == TaskKind::backward; }
  bool is_copy() const { return kind == TaskKind::copy_in || kind == TaskKind::copy_out; }
  Bytes bytes() const { return elements * element_bytes(type); }
  bool operator==(const Task&) const = default;
};

/// One period of training. It starts with the backward pass, so that the next forward pass can
/// overlap what is still in flight; FSDP2's starts with the forward pass.
struct TrainingStep {
  std::vector<Transfer> transfers;  // in order of issue
  std::vector<Task> tasks;          // likewise
  /// The most that a rank holds of weights, gradients and buffers. Known for FSDP2 only.
  double memory_bytes = kNone;
  /// Whether the framework frees a transfer's buffers for the next, and raises its stream's
  /// priority.
  bool is_sharded = false;

  std::size_t reductions() const;
  bool operator==(const TrainingStep& other) const {
    return transfers == other.transfers && tasks == other.tasks;
  }
};

/// Throws as form_buckets() does.
TrainingStep plan_step(const Model& model, const PolicySpec& policy, const Job& job,
                       const Pace& pace);

/// Its layers and its update, with nothing to wait for and no copies.
TrainingStep compute_alone(const TrainingStep& step);
/// What it puts on the collectives' stream, back to back.
TrainingStep comm_alone(const TrainingStep& step);

}  // namespace overlap
