#include "harness/measure/executor.hpp"

#include <fmt/format.h>

#include "harness/backend/cold_cache.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline measure {

Executor::Executor(const Bench& bench, const Case& item)
    : bench_(bench), item_(item), label_(series_name(item)) {
  bench.group.watchdog().begin("setting up " + label_);
  set_up_together(bench.group, [this] { set_up(); });
}

void Executor::set_up() {
  if (!item_.has_compute() && !item_.has_collective())
    throw Unsupported("compute and collective are both none");
  if (item_.has_collective()) {
    require_peers(bench_.group, item_.collective);
    notes_ =
        bench_.backend.prepare_collective(item_);  // before anything that one rank alone can refuse
  }
  require_memory(bench_.backend,
                 memory_for(item_.compute) + (item_.has_collective() ? 2 * item_.total : 0));
  if (item_.has_load()) {
    load_ = bench_.kernels.make_load(item_.load, item_.has_stand_in());
    std::ranges::copy(load_->notes(), std::back_inserter(notes_));
  }
  if (item_.has_compute()) {
    workload_ = item_.cache == CacheState::cold
                    ? make_cold_workload(bench_.kernels, item_, bench_.backend.traits().cache_bytes)
                    : bench_.kernels.make_workload(item_.compute, item_.kernel);
    std::ranges::copy(workload_->notes(), std::back_inserter(notes_));
  }
  if (item_.has_collective()) {
    require_memory(bench_.backend, 2 * item_.total);  // again, now that the workspace is known
    collective_ = std::make_unique<Collective>(bench_.backend, item_, bench_.group.rank(),
                                               bench_.group.size());
  }
}

RunSetup Executor::setup_of(const Work& work, std::string_view arm) const {
  RunSetup setup{
      .label = fmt::format("the {} run of {}", arm, label_),
      .launch = [this, &work](Lane lane, std::size_t number) { launch(work, lane, number); },
      .mode = item_.launch,
      .load = work.loaded ? load_.get() : nullptr,
      .train = work.train,
      .alignment = collective_ ? collective_->alignment(item_) : std::nullopt};
  if (item_.priority == Priority::high)
    setup.raised = item_.has_stand_in() ? Lane::load : Lane::comm;
  return setup;
}

void Executor::warm_up(const Work& work) {
  run_warm_up(bench_, build_schedule(work, Stamps::at_ends), setup_of(work, "warm-up"));
}

Timeline Executor::measure(const Work& work, Stamps stamps, std::string_view arm) {
  return run_measured(bench_, build_schedule(work, stamps), setup_of(work, arm));
}

void Executor::launch(const Work& work, Lane lane, std::size_t number) const {
  if (lane == Lane::compute) return workload_->launch();
  if (lane != Lane::comm) return load_->launch(lane == Lane::load ? 0 : 1);
  CollectiveCall call = collective_->call_for(work.messages[number / work.parts()]);
  call.part = number % work.parts();
  bench_.backend.launch_collective(call);
}

void Executor::poison_outputs() {
  if (workload_) workload_->poison_outputs();
  if (collective_) collective_->poison_output();
}

std::string Executor::find_error(const Work& work) const {
  bench_.group.watchdog().begin("checking the outputs of " + label_);
  std::string error = collective_ ? collective_->find_error(work.messages) : "";
  if (error.empty() && workload_) error = workload_->find_error();
  return first_wrong_output(bench_.group, error);
}

}  // namespace overlap::inline measure
