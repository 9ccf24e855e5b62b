#include "bench/tune/step_buffers.hpp"

#include <fmt/format.h>

namespace overlap {
namespace {

constexpr Bytes kAlignmentElements = 128;
constexpr Bytes kCopyAlignment = 16;

/// As the frameworks do it. Megatron's reduce-scatter is in place too, which MPI cannot follow.
bool is_in_place(CollectiveKind kind) { return kind != CollectiveKind::reduce_scatter; }

Bytes start_of(const Task& task, const std::vector<Bytes>& places) {
  return ((task.subject == kNoSubject ? 0 : places[task.subject]) + task.offset) *
         element_bytes(task.type);
}

/// With some to spare, since the next candidate often needs a little more.
Bytes room_to_hold(Bytes bytes) { return round_up(bytes + bytes / 64, 64 * kKiB); }

template <typename Growing>
Bytes growth(const Growing& buffer, Bytes needed) {
  return needed > buffer.room ? room_to_hold(needed) - buffer.room : 0;
}

template <typename Growing, typename Make>
void grow(Growing& buffer, Bytes needed, Make make) {
  const Bytes room = buffer.room + growth(buffer, needed);
  if (room == buffer.room) return;
  buffer.held.reset();  // the two together might not fit
  try {
    buffer.held = make(room);
    buffer.room = room;
  } catch (...) {
    if (buffer.room > 0) buffer.held = make(buffer.room);  // for the candidates that did fit
    throw;
  }
}

}  // namespace

std::vector<Bytes> StepBuffers::place(const TrainingStep& step) {
  if (step.reductions() > kMostMessages)
    throw Unsupported(fmt::format("it forms more than {} buckets", kMostMessages));
  std::vector<Bytes> places;
  std::map<PoolKey, Bytes> ends;
  // FSDP2's allocator hands a freed block to the next unit of that size.
  std::map<std::pair<PoolKey, Bytes>, Bytes> by_size;
  for (const Transfer& transfer : step.transfers) {
    const PoolKey key{transfer.collective, transfer.stored};
    const auto [known, is_new] = by_size.try_emplace({key, transfer.elements}, ends[key]);
    const bool reuses = step.is_sharded && !is_new;
    places.push_back(reuses ? known->second : ends[key]);
    // A copy starts on its alignment, and so can end that much later.
    if (!reuses) ends[key] += round_up(transfer.elements + kCopyAlignment, kAlignmentElements);
  }
  make_room(needs_of(step, places));
  return places;
}

StepBuffers::Needs StepBuffers::needs_of(const TrainingStep& step,
                                         const std::vector<Bytes>& places) {
  Needs needs;
  const auto raise = [](Bytes& need, Bytes end) { need = std::max(need, end + kCopyAlignment); };
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Transfer& transfer = step.transfers[i];
    for (const DataType type : {transfer.stored, transfer.sent})
      raise(needs.pools[{transfer.collective, type}],
            (places[i] + transfer.elements) * element_bytes(type));
  }
  Bytes updated = 0;  // compute alone makes one update of them all
  for (const Task& task : step.tasks) {
    if (task.is_layer()) continue;  // its subject is no transfer
    const Bytes end = start_of(task, places) + task.bytes();
    if (task.is_copy()) raise(needs.scratch, end);
    if (task.kind == TaskKind::update) raise(needs.weights, std::max(end, updated += task.bytes()));
  }
  return needs;
}

void StepBuffers::make_room(const Needs& needs) {
  Backend& backend = context_.backend;
  Bytes more = growth(scratch_, needs.scratch) + growth(weights_, needs.weights) +
               growth(update_input_, needs.weights);
  for (const auto& [key, bytes] : needs.pools)
    more += 2 * (pools_.contains(key) ? growth(pools_.at(key), bytes) : room_to_hold(bytes));
  require_memory(backend, more);

  for (const auto& [key, bytes] : needs.pools) {
    const auto make = [&, key = key](Bytes room) {
      auto pool = std::make_unique<Collective>(
          backend, Case{.collective = key.first, .total = room, .dtype = key.second},
          context_.group.rank(), context_.group.size());
      pool->poison_output(is_in_place(key.first));
      return pool;
    };
    if (!pools_.contains(key))
      pools_.emplace(key, Growing<Collective>{room_to_hold(bytes), make(room_to_hold(bytes))});
    grow(pools_.at(key), bytes, make);
  }
  const auto filled = [&](Bytes room) {
    return Pattern(DataType::fp32, Pattern::noise(1))
        .make_buffer(backend, static_cast<std::int64_t>(room / sizeof(float)));
  };
  grow(scratch_, needs.scratch, filled);
  grow(weights_, needs.weights, filled);
  grow(update_input_, needs.weights, filled);
}

CollectiveCall StepBuffers::call_for(const Script& script, std::size_t transfer, DataType type,
                                     bool in_place) const {
  const Transfer& sent = script.step.transfers[transfer];
  Case settings = script.item;
  settings.in_place = in_place;
  return pools_.at({sent.collective, type})
      .held->call_for(
          {script.places[transfer] * element_bytes(type), sent.elements * element_bytes(type)},
          settings);
}

/// A copy in writes the values that the collective starts with anyway, so that its sums can be
/// checked.
ElementCall StepBuffers::copy_for(const Script& script, const Task& task) const {
  const CollectiveCall apart = call_for(script, task.subject, task.type, false);
  const bool fills = task.kind == TaskKind::copy_in;
  const Bytes first = fills && apart.kind == CollectiveKind::all_gather
                          ? static_cast<Bytes>(context_.group.rank()) * task.elements
                          : task.offset;
  const Bytes offset = round_up(first * element_bytes(task.type), kCopyAlignment);
  std::byte* const elsewhere =
      scratch_.held->data() + round_up(start_of(task, script.places), kCopyAlignment);
  return {ElementCall::Kind::copy, (fills ? apart.send : apart.receive) + offset,
          fills && is_in_place(apart.kind) ? apart.receive + offset : elsewhere, task.bytes()};
}

ElementCall StepBuffers::pass_for(const Script& script, const Task& task) const {
  using enum ElementCall::Kind;
  if (task.is_copy()) return copy_for(script, task);
  if (task.kind == TaskKind::update) {
    const Bytes start = start_of(task, script.places);
    std::byte* const weights = weights_.held->data() + start;
    return {update, update_input_.held->data() + start, weights, task.elements, weights};
  }
  const Transfer& transfer = script.step.transfers[task.subject];
  const bool in_place = is_in_place(transfer.collective);
  const CollectiveCall wide = call_for(script, task.subject, transfer.stored, in_place);
  std::byte* const halves = call_for(script, task.subject, transfer.sent, in_place).receive;
  return task.kind == TaskKind::narrow ? ElementCall{narrow, wide.send, halves, task.elements}
                                       : ElementCall{widen, halves, wide.receive, task.elements};
}

void StepBuffers::launch(const Script& script, const Task& task) const {
  if (task.kind != TaskKind::collective)
    return context_.kernels.launch_elementwise(stream_of(task.queue), pass_for(script, task));
  const Transfer& transfer = script.step.transfers[task.subject];
  context_.backend.launch_collective(
      call_for(script, task.subject, transfer.sent, is_in_place(transfer.collective)));
}

void StepBuffers::restore_inputs() {
  for (auto& [key, pool] : pools_) pool.held->poison_output(is_in_place(key.first));
}

std::string StepBuffers::find_error(const Script& script) const {
  for (std::size_t i = 0; i < script.places.size(); ++i) {
    const Transfer& transfer = script.step.transfers[i];
    const Bytes width = element_bytes(transfer.stored);
    std::string error =
        pools_.at({transfer.collective, transfer.stored})
            .held->find_error({{script.places[i] * width, transfer.elements * width}},
                              is_in_place(transfer.collective));
    if (!error.empty()) return error;
  }
  return "";
}

}  // namespace overlap
