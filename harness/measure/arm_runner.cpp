#include "harness/measure/arm_runner.hpp"

#include <fmt/format.h>

#include "harness/backend/cold_cache.hpp"
#include "harness/backend/joined_workload.hpp"
#include "harness/cases/axes.hpp"
#include "harness/measure/agreement.hpp"

namespace overlap {

ArmRunner::ArmRunner(const RankContext& context, const Case& item,
                     const std::vector<const ArmRunner*>& rivals)
    : context_(context), item_(item), label_(series_name(item)) {
  context.group.watchdog().begin("setting up " + label_);
  for (const ArmRunner* rival : rivals) borrow_from(*rival);
  set_up_together(context.group, [this] { set_up(); });
  // Only once no rank has refused, since registering buffers can wait for all.
  if (!item.has_collective() || collective_) return;
  set_up_together(context.group, [this] {
    collective_ = std::make_unique<Collective>(context_.backend, item_, context_.group.rank(),
                                               context_.group.size());
  });
}

void ArmRunner::borrow_from(const ArmRunner& rival) {
  // Buffers are registered with one communicator.
  const bool fits =
      item_.buffers == Buffers::plain ||
      (rival.item_.communicator() == item_.communicator() && rival.item_.path == item_.path);
  if (rival.item_.buffers == item_.buffers && fits) collective_ = rival.collective_;
  load_ = rival.load_;
  if (rival.item_.kernel == item_.kernel) workload_ = rival.workload_;
}

void ArmRunner::set_up() {
  if (!item_.has_compute() && !item_.has_collective())
    throw Unsupported("compute and collective are both none");
  require_launchable(context_.backend, item_.launch, item_.compute);
  if (item_.has_collective()) {
    require_peers(context_.group, item_.collective);
    require_in_place_possible(item_);
    notes_ = context_.backend.prepare_collective(
        item_);  // before anything that one rank alone can refuse
  }
  const Bytes buffer_bytes = item_.has_collective() && !collective_ ? 2 * item_.total : 0;
  require_memory(context_.backend, (workload_ ? 0 : memory_for(item_.compute)) + buffer_bytes);
  if (item_.has_load()) {
    if (!load_) load_ = context_.kernels.make_load(item_.load, item_.load_replaces_collective());
    std::ranges::copy(load_->notes(), std::back_inserter(notes_));
  }
  if (item_.has_compute() && !workload_) {
    workload_ =
        item_.cache == CacheState::cold
            ? make_cold_workload(context_.kernels, item_, context_.backend.traits().cache_bytes)
            : make_call(context_.kernels, item_.compute, item_.kernel);
  }
  require_memory(context_.backend, buffer_bytes);  // again, now that the workspace is known
}

std::vector<std::string> ArmRunner::notes() const {
  std::vector<std::string> notes = notes_;
  if (workload_) add_new_notes(workload_->notes(), notes);
  return notes;
}

RunSetup ArmRunner::setup_of(const Work& work, std::string_view arm) const {
  constexpr std::size_t kRoomOfCopies = 8;  // one for each peer, between two meetings
  RunSetup setup{
      .label = fmt::format("the {} run of {}", arm, label_),
      .launch = [this, &work](Stream stream, std::size_t number) { launch(work, stream, number); },
      .mode = item_.launch,
      .load = work.loaded ? load_.get() : nullptr,
      .train = work.train,
      .alignment = collective_ ? collective_->alignment(item_) : std::nullopt,
      .call_room = room_for(item_.compute),
      .message_room = item_.buffers == Buffers::symmetric ? kRoomOfCopies : 1};
  if (item_.priority == Priority::high)
    setup.raised = item_.load_replaces_collective() ? Stream::side : Stream::comm;
  return setup;
}

void ArmRunner::warm_up(const Work& work) {
  run_warm_up(context_, build_schedule(work, Timing::at_ends), setup_of(work, "warm-up"));
}

Timeline ArmRunner::measure(const Work& work, Timing stamps, std::string_view arm) {
  return run_measured(context_, build_schedule(work, stamps), setup_of(work, arm));
}

void ArmRunner::launch(const Work& work, Stream stream, std::size_t number) const {
  if (stream == Stream::compute) return workload_->launch();
  if (stream != Stream::comm) return load_->launch(stream == Stream::side ? 0 : 1);
  CollectiveCall call = collective_->call_for(work.messages[number / work.parts()], item_);
  call.part = number % work.parts();
  context_.backend.launch_collective(call);
}

void ArmRunner::poison_outputs() {
  if (workload_) workload_->poison_outputs();
  if (collective_) collective_->poison_output(item_.in_place);
}

void ArmRunner::send_alone(const Message& message) {
  const Work work{.messages = {message}};
  const Schedule schedule = build_schedule(work, Timing::at_ends);
  RunSetup setup = setup_of(work, "observed");
  setup.alignment.reset();
  // NCCL registers the buffers of a graph by itself, and so may take another path.
  if (item_.launch == LaunchMode::graph)
    run_measured(context_, schedule, setup);
  else
    run_warm_up(context_, schedule, setup);
}

std::string ArmRunner::find_error(Work work, int repeats, bool is_warm_up) {
  std::vector<Message> once = work.messages;
  once.resize(once.size() / static_cast<std::size_t>(repeats));
  if (item_.in_place) work.messages = once;  // or the sums would be summed again
  const Schedule schedule = build_schedule(work, Timing::at_ends);
  RunSetup setup = setup_of(work, is_warm_up ? "warm-up" : "checked");
  setup.before_each_attempt = [this] { poison_outputs(); };
  if (is_warm_up)
    run_warm_up(context_, schedule, setup);
  else
    run_measured(context_, schedule, setup);

  context_.group.watchdog().begin("checking the outputs of " + label_);
  std::string error = collective_ ? collective_->find_error(once, item_.in_place) : "";
  if (error.empty() && workload_) error = workload_->find_error();
  return first_wrong_output(context_.group, error);
}

}  // namespace overlap
