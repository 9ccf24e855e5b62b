#include "bench/trace/model/traced_chain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "bench/trace/analysis/collective_times.hpp"
#include "bench/trace/analysis/meetings.hpp"
#include "bench/trace/analysis/replica.hpp"
#include "bench/trace/events/marks.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

using Calls = std::vector<const TracedCollective*>;

struct Product {
  Ns issued;
  ComputeSpec kernel;
  Bytes inputs, outputs;  // of each row
};

/// In the order of their launches.
std::vector<Product> products_in(const GpuTrace& trace, const DeviceActivity& device) {
  std::vector<Product> products;
  const Operator* last = nullptr;
  for (const Kernel& kernel : device.kernels) {
    const Operator* const op = replayable_operator(trace, kernel);
    if (op == nullptr || op == std::exchange(last, op)) continue;
    const std::string& name = trace.texts[op->name];
    const auto replica = is_matrix_product(name) ? replica_of(trace, *op, {&kernel}) : std::nullopt;
    if (!replica) continue;
    const Extents weight = input_shapes(trace.texts[op->shapes]).at(name == "aten::mm" ? 1 : 2);
    products.push_back({op->span.begin, replica->kernel, static_cast<Bytes>(weight.front()),
                        static_cast<Bytes>(weight.back())});
    if (products.size() == kMostProducts) break;
  }
  sort_by(products, &Product::issued);
  return products;
}

std::span<const Product> between(const std::vector<Product>& products, Ns begin, Ns end) {
  return {std::ranges::lower_bound(products, begin, {}, &Product::issued),
          std::ranges::lower_bound(products, std::max(begin, end), {}, &Product::issued)};
}

ChainStage stage_of(const TracedMessage& message) {
  return {.collective = runnable_kind(message).value_or(CollectiveKind::none),
          .bytes = message.bytes.value_or(0)};
}

Bytes elements_of(const TracedCollective& call) {
  return call.message.bytes.value_or(0) /
         element_bytes(call.message.dtype.value_or(DataType::fp32));
}

/// The product next to the collective, if its input or output is what was sent.
Chain tensor_parallel_chain(const std::vector<Product>& products, const TracedCollective& call) {
  const ChainStage sent = stage_of(call.message);
  const Bytes elements = elements_of(call);
  if (sent.collective == CollectiveKind::all_gather) {
    const auto after = between(products, call.issued, kMostNs);
    if (after.empty() || after.front().kernel.rows * after.front().inputs != elements) return {};
    return {sent, {after.front().kernel}};
  }
  const auto before = between(products, -kMostNs, call.issued);
  if (before.empty() || before.back().kernel.rows * before.back().outputs != elements) return {};
  return {{before.back().kernel}, sent};
}

/// From a dispatch and its combine. The experts' products of one shape become one tall one. The
/// sizes are those of even routing, in which this rank gets as many tokens as it sends.
Chain expert_chain(const std::vector<Product>& products, const TracedCollective& dispatch,
                   const TracedCollective& combine) {
  constexpr std::size_t kMostBefore = 5;  // an attention's four projections, and the router
  const auto before = between(products, -kMostNs, dispatch.issued);
  const auto experts = between(products, dispatch.issued, combine.issued);
  if (experts.empty()) return {};
  // Tokens leave the experts as wide as they came, unlike a recommender's embeddings.
  const Bytes width = experts.front().inputs;
  if (experts.back().outputs != width || elements_of(dispatch) % width != 0 ||
      elements_of(combine) % width != 0)
    return {};
  const TracedMessage& routed = dispatch.message;
  const auto if_even = [&](Bytes amount, Bytes now) {
    if (routed.input == 0 || now == 0) return amount;
    const double scale = static_cast<double>(routed.input) / static_cast<double>(now);
    const double even = std::round(static_cast<double>(amount) * scale);
    return static_cast<Bytes>(std::clamp(even, 1.0, static_cast<double>(kMostBytes)));
  };
  const auto even_stage = [&](const TracedCollective& call) {
    ChainStage stage = stage_of(call.message);
    stage.bytes = if_even(stage.bytes, std::max(routed.input, routed.output));
    return stage;
  };
  Chain chain;
  for (const Product& each : before.last(std::min(before.size(), kMostBefore)))
    chain.push_back({each.kernel});
  chain.push_back(even_stage(dispatch));
  const auto shape_of = [](const Product& each) { return std::pair(each.inputs, each.outputs); };
  for (const auto& alike : group_by(std::vector(experts.begin(), experts.end()), shape_of)) {
    Bytes rows = 0;
    for (const Product& each : alike) rows += each.kernel.rows;
    chain.push_back({with_rows(alike.front().kernel, if_even(rows, routed.output))});
  }
  chain.push_back(even_stage(combine));
  return chain;
}

Chain chain_around(const std::vector<Product>& products, const Calls& alike) try {
  if (alike.front()->message.kind == "all-to-all")
    return alike.size() > 1 ? expert_chain(products, *alike[0], *alike[1]) : Chain{};
  // The first ones may be an embedding's, which has no product.
  constexpr std::size_t kMostTries = 8;
  for (const TracedCollective* call : std::span(alike).first(std::min(alike.size(), kMostTries))) {
    if (Chain chain = tensor_parallel_chain(products, *call); !chain.empty()) return chain;
  }
  return {};
} catch (const InputError&) {
  return {};  // the experts' rows together are more than our GEMM takes
}

}  // namespace

std::optional<TracedChain> chain_in_trace(const GpuTrace& trace, const DeviceActivity& device,
                                          Calls calls) {
  constexpr Bytes kTokensOverTheRest = 8;  // the counts and probabilities that go with them
  Bytes most_routed = 0;
  for (const TracedCollective* call : calls) {
    if (call->message.kind == "all-to-all")
      most_routed = std::max(most_routed, call->message.bytes.value_or(0));
  }
  std::erase_if(calls, [&](const TracedCollective* call) {
    const auto [kernel, kind, bytes] = stage_of(call->message);
    return !call->message.dtype || bytes == 0 || kind == CollectiveKind::none ||
           kind == CollectiveKind::send_recv ||
           (kind == CollectiveKind::all_to_all && bytes < most_routed / kTokensOverTheRest);
  });
  sort_by(calls, &TracedCollective::issued);
  std::map<TracedMessage, Calls> alike;
  for (const TracedCollective* call : calls)
    alike[call->message.kind == "all-to-all" ? TracedMessage{"all-to-all"} : call->message]
        .push_back(call);
  const std::vector<Product> products = products_in(trace, device);
  std::optional<TracedChain> worst;
  for (const auto& [message, own] : alike) {
    TracedChain chain{chain_around(products, own), own.front()->message};
    for (const TracedCollective* call : own) chain.exposed_us += call->exposed_us;
    if (!chain.stages.empty() && (!worst || chain.exposed_us > worst->exposed_us)) worst = chain;
  }
  return worst;
}

double routing_imbalance(const std::vector<DeviceTime>& devices) {
  double busiest = 0;
  double mean = 0;
  for (const Meeting& meeting : find_meetings(devices).found) {
    if (std::ssize(meeting.members) != meeting.members[0].call->message.ranks) continue;
    // A dispatch is uneven in what the ranks get, and its combine in what they give.
    Bytes most = 0;
    for (const Attendance& member : meeting.members) {
      const TracedMessage& message = member.call->message;
      most = std::max({most, message.input, message.output});
      mean += static_cast<double>(message.input) / static_cast<double>(meeting.members.size());
    }
    busiest += static_cast<double>(most);
  }
  return mean > 0 ? busiest / mean : kNone;
}

}  // namespace overlap
