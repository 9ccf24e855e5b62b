#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/workload.hpp"
#include "harness/measure/schedule.hpp"
#include "harness/ranks/group.hpp"

// Runs any schedule on either back end. All ranks make the same calls.
namespace overlap {

/// One rank's means of measuring.
struct RankContext {
  const Group& group;
  Backend& backend;
  const Kernels& kernels;
};

struct RunSetup {
  std::string label;  // for deadlines, errors and profiles
  std::function<void(Stream, std::size_t)> launch;
  LaunchMode mode = LaunchMode::gated;
  std::optional<Stream> raised = {};
  Load* load = nullptr;
  BurstTrain train = {};
  /// For a gated run that sends anything. Warm-ups launch it too.
  std::optional<CollectiveCall> alignment = {};
  /// How many steps' room behind the gate one call takes, and one message.
  std::size_t call_room = 1, message_room = 1;
  std::function<void()> before_each_attempt = {};
};

/// For call_room: a user's kernel can be hundreds of launches.
std::size_t room_for(const ComputeSpec& spec);

/// Throws Unsupported.
void require_launchable(const Backend& backend, LaunchMode mode, const ComputeSpec& spec);

/// With no gate, for first launches: those can load code or connect to peers, which waits for the
/// device and would deadlock behind a gate.
void run_warm_up(const RankContext& context, const Schedule& schedule, const RunSetup& setup);

/// The ranks start together. A run that is void on any rank is repeated on all.
Timeline run_measured(const RankContext& context, const Schedule& schedule, const RunSetup& setup);

/// If `set_up` throws Unsupported on any rank, all throw it with the same reason.
void set_up_together(const Group& group, const std::function<void()>& set_up);

/// Throws Unsupported.
void require_peers(const Group& group, CollectiveKind collective);

}  // namespace overlap
