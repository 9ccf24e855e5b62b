#include "harness/measure/executor.hpp"

#include <fmt/format.h>

#include "harness/backend/cold_cache.hpp"
#include "harness/core/axes.hpp"
#include "harness/measure/read_timeline.hpp"

namespace overlap {

Executor::Executor(const Bench& bench, const Case& item)
    : bench_(bench), label_(series_name(item)) {
  bench.group.watchdog().begin("setting up " + label_);
  std::string reason;
  try {
    set_up(item);
  } catch (const Unsupported& unsupported) {
    reason = unsupported.what();
  }
  reason = bench.group.first_complaint(reason);
  if (!reason.empty()) throw Unsupported(reason);
}

void Executor::set_up(const Case& item) {
  if (!item.has_compute() && !item.has_collective()) {
    throw Unsupported("compute and collective are both none");
  }
  if (item.has_collective()) {
    if (bench_.group.size() == 1) {
      throw Unsupported(
          "a one-rank collective launches no kernel; use 2 or more ranks, or --collective none "
          "with a --load");
    }
    bench_.backend.require_collective(item);
  }
  const BackendTraits traits = bench_.backend.traits();
  // A third more, for the output of a forward pass and for workspaces.
  const Bytes needed =
      footprint(item.compute) * 4 / 3 + (item.has_collective() ? 2 * item.total : 0);
  if (needed > traits.memory_bytes) {
    throw Unsupported(fmt::format("its buffers need about {} MiB, and a rank has {} MiB",
                                  needed / kMiB, traits.memory_bytes / kMiB));
  }
  if (item.has_load()) load_ = bench_.kernels.make_load(item.load);
  if (item.has_compute()) {
    workload_ = item.cache == CacheState::cold
                    ? make_cold_workload(bench_.kernels, item.compute, traits.cache_bytes)
                    : bench_.kernels.make_workload(item.compute);
  }
  if (item.has_collective()) {
    collective_ = std::make_unique<Collective>(bench_.backend, item, bench_.group.rank(),
                                               bench_.group.size());
  }
}

void Executor::warm_up(const Work& work) {
  run(build_schedule(work, Stamps::at_ends), "warm-up", false);
}

Timeline Executor::measure(const Work& work, Stamps stamps, std::string_view arm) {
  constexpr int kAttempts = 3;
  const Schedule schedule = build_schedule(work, stamps);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::optional<Timeline> timeline = run(schedule, arm, true);
    const bool void_anywhere = bench_.group.any(!timeline);
    if (timeline && !void_anywhere) return *timeline;
  }
  throw RunError(fmt::format(
      "the start gate timed out {} times running. Something makes launches wait for the GPU: "
      "is a profiler such as Nsight Compute attached?",
      kAttempts));
}

std::optional<Timeline> Executor::run(const Schedule& schedule, std::string_view arm, bool gated) {
  using Clock = std::chrono::steady_clock;
  const std::string label = fmt::format("the {} run of {}", arm, label_);
  bench_.group.watchdog().begin("in " + label);
  Streams& streams = bench_.backend.streams();
  Load* const load = schedule.work.loaded ? load_.get() : nullptr;
  if (load != nullptr) load->prepare(schedule.work.pulses, schedule.work.pulse_bytes);
  const std::vector<Step>& steps = schedule.steps;
  std::vector<double> enqueued_us(steps.size());
  const std::size_t held = gated ? std::min(steps.size(), streams.gate_capacity()) : 0;

  if (gated) bench_.group.meet();
  streams.begin(label, schedule.marks, gated);
  for (std::size_t i = 0; i < held; ++i) enqueue(schedule, steps[i]);
  if (gated) bench_.group.start_together();
  if (load != nullptr) load->start();
  if (gated) streams.open_gate();
  const Clock::time_point opened = Clock::now();
  for (std::size_t i = held; i < steps.size(); ++i) {
    enqueue(schedule, steps[i]);
    enqueued_us[i] = std::chrono::duration<double, std::micro>(Clock::now() - opened).count();
  }

  const std::optional<std::vector<double>> mark_us = streams.finish();
  Timeline timeline = mark_us ? read_timeline(schedule, *mark_us, enqueued_us) : Timeline{};
  if (load != nullptr) timeline.load_achieved = load->finish(timeline);
  return mark_us ? std::optional(std::move(timeline)) : std::nullopt;
}

void Executor::enqueue(const Schedule& schedule, const Step& step) {
  Streams& streams = bench_.backend.streams();
  switch (step.kind) {
    case Step::Kind::stamp: return streams.stamp(step.lane, step.operand);
    case Step::Kind::signal: return streams.signal(step.lane, step.operand);
    case Step::Kind::wait: return streams.wait(step.lane, step.operand);
    case Step::Kind::launch: break;
  }
  switch (step.lane) {
    case Lane::compute: return workload_->launch();
    case Lane::comm: return collective_->launch(schedule.work.messages[step.operand]);
    case Lane::load: return load_->launch(0);
    case Lane::second_load: return load_->launch(1);
  }
}

void Executor::poison_outputs() {
  if (workload_) workload_->poison_outputs();
  if (collective_) collective_->poison_output();
}

std::string Executor::find_error(const Work& work) const {
  bench_.group.watchdog().begin("checking the outputs of " + label_);
  std::string error = collective_ ? collective_->find_error(work.messages) : "";
  if (error.empty() && workload_) error = workload_->find_error();
  return bench_.group.first_complaint(
      error.empty() ? "" : fmt::format("wrong data on rank {}: {}", bench_.group.rank(), error));
}

std::vector<std::string> Executor::notes() const {
  std::vector<std::string> notes = workload_ ? workload_->notes() : std::vector<std::string>{};
  if (load_) std::ranges::copy(load_->notes(), std::back_inserter(notes));
  return notes;
}

}  // namespace overlap
