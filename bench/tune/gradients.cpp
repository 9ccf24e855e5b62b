#include "bench/tune/gradients.hpp"

#include <fmt/format.h>

namespace overlap::inline tune {
namespace {

constexpr Bytes kAlignment = 256;

Bytes room_for(Bytes bytes, Backend& backend) {
  const Bytes room = bytes + kAlignment * kMostMessages;
  require_memory(backend, 5 * room);
  return room;
}

}  // namespace

Gradients::Gradients(const RankContext& context, const Model& model,
                     const std::vector<Case>& candidates)
    : context_(context),
      bytes_(gradient_bytes(model)),
      room_(room_for(bytes_, context.backend)),
      collective_(context.backend, {.total = room_, .dtype = candidates.front().dtype},
                  context.group.rank(), context.group.size()) {
  const auto needs_scratch = [](const Case& item) {
    return item.compress != Compress::none || depends_on_pace(item.policy.kind);
  };
  if (std::ranges::any_of(candidates, needs_scratch)) {
    for (auto& buffer : scratch_) (buffer = context.backend.allocate(room_))->poison();
  }
  if (candidates.front().update != Update::none) {
    weights_ = Pattern(DataType::fp32, Pattern::noise(1))
                   .make_buffer(context.backend, static_cast<std::int64_t>(room_ / sizeof(float)));
  }
  poison_output();
}

std::vector<Message> Gradients::place(const std::vector<Bucket>& buckets) const {
  if (buckets.size() > kMostMessages)
    throw Unsupported(fmt::format("it forms more than {} buckets", kMostMessages));
  std::vector<Message> places;
  Bytes offset = 0;
  for (const Bucket& bucket : buckets) {
    places.push_back({offset, bucket.bytes()});
    offset += (bucket.bytes() + kAlignment - 1) / kAlignment * kAlignment;
  }
  return places;
}

void Gradients::launch_part(const Case& item, const Message& bucket, bool copied,
                            std::size_t part) const {
  const bool compressed = item.compress == Compress::fp16;
  // In order: cast to fp16, copy into the fusion buffer, all-reduce, copy out, cast back.
  const std::array<bool, kParts> present = {compressed, copied, true, copied, compressed};
  if (!present[part]) return;
  // Each part reads what the one before it wrote, and the two scratch buffers take turns.
  const auto turn =
      static_cast<std::size_t>(std::ranges::count(std::span(present).first(part), true));
  const bool is_last = std::ranges::count(std::span(present).subspan(part + 1), true) == 0;
  CollectiveCall call = collective_.call_for(bucket, item);
  if (turn > 0) call.send = scratch_[(turn - 1) % 2]->data();
  if (!is_last) call.receive = scratch_[turn % 2]->data();
  if (compressed) call.type = DataType::fp16;

  using Kind = ElementCall::Kind;
  constexpr std::size_t kAllReduce = 2;
  if (part == kAllReduce) return context_.backend.launch_collective(call);
  // A copy counts bytes, and a cast counts elements.
  const Kind kind = part == 0 ? Kind::narrow : part + 1 == kParts ? Kind::widen : Kind::copy;
  context_.kernels.launch_elementwise(
      Lane::comm, {kind, call.send, call.receive,
                   call.count * (kind == Kind::copy ? element_bytes(call.type) : 1)});
}

void Gradients::launch_update(Lane lane, const Message& bucket) const {
  const CollectiveCall call = collective_.call_for(bucket, {});
  std::byte* const weights = weights_->data() + bucket.offset;
  context_.kernels.launch_elementwise(
      lane, {ElementCall::Kind::update, call.receive, weights, call.count, weights});
}

}  // namespace overlap::inline tune
