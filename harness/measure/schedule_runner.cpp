#include "harness/measure/schedule_runner.hpp"

#include <fmt/format.h>

#include <new>
#include <system_error>

#include "harness/base/host_clock.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/measure/read_timeline.hpp"

namespace overlap {
namespace {

void enqueue(Backend& backend, const RunSetup& setup, const Instruction& step) {
  Streams& streams = backend.streams();
  switch (step.kind) {
    case Instruction::Kind::launch: return setup.launch(step.stream, step.operand);
    case Instruction::Kind::record_time: return streams.record_time(step.stream, step.operand);
    case Instruction::Kind::record: return streams.record(step.stream, step.operand);
    case Instruction::Kind::wait: return streams.wait(step.stream, step.operand);
    case Instruction::Kind::align:
      if (setup.alignment) backend.launch_collective(*setup.alignment);
      return;
    case Instruction::Kind::pause:
      return streams.pause(step.stream, static_cast<double>(step.operand) / 1000);
  }
}

/// Live launching is there to feel the host, so its ranks start as their hosts do.
Schedule as_run(const Schedule& schedule, const RunSetup& setup) {
  const bool sends = std::ranges::count(schedule.steps, Stream::comm, &Instruction::stream) > 0;
  return setup.alignment && setup.mode != LaunchMode::live && sends ? with_ranks_aligned(schedule)
                                                                    : schedule;
}

std::size_t steps_that_fit(const std::vector<Instruction>& steps, const RunSetup& setup,
                           std::size_t capacity) {
  std::size_t count = 0;
  for (std::size_t taken = 0; count < steps.size() && taken < capacity; ++count) {
    const Instruction& step = steps[count];
    const bool launches = step.kind == Instruction::Kind::launch;
    taken += launches && step.stream == Stream::compute ? setup.call_room
             : launches && step.stream == Stream::comm  ? setup.message_room
                                                        : 1;
  }
  return count;
}

/// Every rank holds as many collectives, though a skew or a load gives it other steps. With
/// registered buffers the hosts meet inside NCCL's call, so one that held more would wait there for
/// a rank that waits for it at the barrier.
std::size_t steps_to_hold(const RankContext& context, const std::vector<Instruction>& steps,
                          const RunSetup& setup) {
  const std::size_t fit = steps_that_fit(steps, setup, context.backend.streams().gate_capacity());
  std::vector<std::size_t> sending;
  for (std::size_t i = 0; i < fit; ++i) {
    if (steps[i].kind == Instruction::Kind::launch && steps[i].stream == Stream::comm)
      sending.push_back(i);
  }
  const auto agreed = static_cast<std::size_t>(
      least_over_ranks(context.group, static_cast<double>(sending.size())));
  return agreed < sending.size() ? sending[agreed] : fit;
}

std::optional<Timeline> run(const RankContext& context, const Schedule& schedule,
                            const RunSetup& setup, bool together) {
  context.group.watchdog().begin("in " + setup.label);
  Streams& streams = context.backend.streams();
  streams.raise(setup.raised);
  if (setup.load != nullptr) setup.load->prepare(setup.train);
  const std::vector<Instruction>& steps = schedule.steps;
  std::vector<double> enqueued_us(steps.size());
  const bool queued = together && setup.mode != LaunchMode::live;
  const bool as_graph =
      queued && setup.mode == LaunchMode::graph && context.backend.traits().has_graphs;
  const std::size_t held = as_graph ? steps.size()
                           : queued ? steps_to_hold(context, steps, setup)
                                    : 0;
  const auto enqueue_held = [&] {
    for (std::size_t i = 0; i < held; ++i) enqueue(context.backend, setup, steps[i]);
  };

  if (!as_graph) context.backend.free_spent_graphs();
  if (setup.before_each_attempt) setup.before_each_attempt();
  if (as_graph) streams.record_graph(setup.label, schedule.events, enqueue_held);
  if (together) context.group.meet();
  if (queued && !as_graph) {
    streams.begin(setup.label, schedule.events, true);
    enqueue_held();
  }
  const double cpu_before_us = context.backend.collective_cpu_us();
  // Before the barrier: waking a CPU load can cost this thread a time slice.
  if (setup.load != nullptr) setup.load->start();
  if (together) context.group.start_together();
  if (as_graph)
    streams.launch_graph();
  else if (queued)
    streams.open_gate();
  else
    streams.begin(setup.label, schedule.events, false);
  const Stopwatch since_opening;
  for (std::size_t i = held; i < steps.size(); ++i) {
    enqueue(context.backend, setup, steps[i]);
    enqueued_us[i] = since_opening.us();
  }

  const std::optional<std::vector<double>> event_us = streams.finish();
  Timeline timeline = event_us ? read_timeline(schedule, *event_us, enqueued_us) : Timeline{};
  timeline.collective_cpu_us = context.backend.collective_cpu_us() - cpu_before_us;
  if (setup.load != nullptr) {
    timeline.host_load = setup.load->streams() == 0;
    timeline.load_achieved = setup.load->finish(timeline);
  }
  return event_us ? std::optional(std::move(timeline)) : std::nullopt;
}

}  // namespace

std::size_t room_for(const ComputeSpec& spec) {
  constexpr std::size_t kRoomOfUnknown = 16;
  std::size_t room = 0;
  for (const ComputeSpec& kernel : kernels_in(spec))
    room += kernel.file.empty() ? 1 : kRoomOfUnknown;
  return room;
}

void require_launchable(const Backend& backend, LaunchMode mode, const ComputeSpec& spec) {
  if (mode == LaunchMode::graph && has_source(spec, KernelSource::python) &&
      backend.traits().has_graphs)
    throw Unsupported(
        "a Python call is a CUDA graph of its own, which launch graph cannot capture");
}

void run_warm_up(const RankContext& context, const Schedule& schedule, const RunSetup& setup) {
  run(context, as_run(schedule, setup), setup, false);
}

Timeline run_measured(const RankContext& context, const Schedule& schedule, const RunSetup& setup) {
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::optional<Timeline> timeline = run(context, as_run(schedule, setup), setup, true);
    if (timeline) timeline->device = context.backend.device_state();
    const bool void_anywhere = context.group.any(!timeline);
    if (timeline && !void_anywhere) return std::move(*timeline);
  }
  throw RunError(fmt::format(
      "the start gate timed out {} times running. Something makes launches wait for "
      "the GPU: is a profiler such as Nsight Compute attached? If not, try --launch live",
      kAttempts));
}

void set_up_together(const Group& group, const std::function<void()>& set_up) {
  std::string reason;
  try {
    set_up();
  } catch (const Unsupported& unsupported) {
    reason = unsupported.what();
  } catch (const std::bad_alloc&) {  // an estimate cannot know what libraries and threads reserve
    reason = "its buffers do not fit in the memory that a rank may use";
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    reason = "its threads do not fit in the memory or the processes that a rank may use";
  }
  reason = group.first_complaint(reason);
  if (!reason.empty()) throw Unsupported(reason);
}

void require_peers(const Group& group, CollectiveKind collective) {
  if (group.size() == 1 && collective != CollectiveKind::send_recv) {
    throw Unsupported(
        "a one-rank collective launches no kernel; use 2 or more ranks, --collective send-recv, or "
        "--collective none with a --load");
  }
}

}  // namespace overlap
