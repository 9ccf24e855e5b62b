#include "bench/tune/memory.hpp"

#include "bench/policies/frameworks.hpp"
#include "bench/policies/step.hpp"

namespace overlap {
namespace {

struct TrainedBytes {
  double weights = 0, optimizer = 0;
};

TrainedBytes of_whole_model(const Model& model, const Job& job, const Method& method) {
  // Adam has two moments in fp32, and for 16-bit weights a master copy too.
  constexpr int kMoments = 8;
  constexpr int kMasterCopy = 4;
  TrainedBytes bytes;
  for (const Layer& layer : model) {
    const DataType stored = layer.stored_dtype.value_or(job.dtype);
    const double elements = static_cast<double>(layer.grad_bytes) /
                            static_cast<double>(element_bytes(layer.dtype.value_or(job.dtype)));
    bytes.weights += elements * static_cast<double>(element_bytes(stored));
    bytes.optimizer += elements * method.optimizer_bytes.value_or(
                                      kMoments + (stored == DataType::fp32 ? 0 : kMasterCopy));
  }
  return bytes;
}

/// With the buffers that they are reduced in.
double gradients_held(const Case& item, const Model& model, const Job& job) {
  const Framework& rules =
      framework_of(item.scheme.kind == kSerial ? job.framework : item.scheme.kind);
  const auto all = static_cast<double>(gradient_bytes(model));
  const double bucket = std::min(all, static_cast<double>(as_applied(item.scheme, job).bucket));
  // ZeRO-2 keeps its own share, and fills one bucket while another is in flight.
  if (rules.gathers == Gathers::all_at_once) return all / job.ranks + std::min(all, 2 * bucket);
  return all + (rules.copies == Copies::each_gradient ? all
                : rules.copies == Copies::fused       ? bucket
                                                      : 0);
}

}  // namespace

double memory_of(const Case& item, const Model& model, const Job& job) {
  if (rules_for(item.scheme.kind, job).mechanism != MechanismKind::shard) return kNone;
  return plan_step(model, item.scheme, job, {}).memory_bytes;
}

double peak_of(const Case& item, const Model& model, const Job& job, const Method& method) {
  const auto [weights, optimizer] = of_whole_model(model, job, method);
  if (const double sharded = memory_of(item, model, job); applies(sharded))
    return sharded + optimizer / job.ranks;
  const bool shares_update = rules_for(item.scheme.kind, job).gathers != Gathers::none;
  return weights + gradients_held(item, model, job) + optimizer / (shares_update ? job.ranks : 1);
}

}  // namespace overlap
