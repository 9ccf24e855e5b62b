#include "bench/policies/sharding.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "bench/policies/frameworks.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

/// Ranks share a parameter along dimension 0, its rows.
struct Extent {
  Bytes rows = 0, elements = 0;
};

Extent extent_of(const Layer& layer, const Job& job) {
  constexpr double kMostElements = 1e12;
  const Bytes elements = layer.grad_bytes / element_bytes(layer.dtype.value_or(job.dtype));
  if (layer.shape.empty()) return {elements, elements};
  std::vector<double> lengths;
  double product = 1;
  for (const std::string& length : split(lower(layer.shape), 'x')) {
    product *= lengths.emplace_back(parse_number(length));
    if (!(lengths.back() >= 1) || lengths.back() != std::floor(lengths.back()) ||
        product > kMostElements)
      throw InputError(fmt::format("the shape of '{}' is '{}'; write it like 8003x384", layer.name,
                                   layer.shape));
  }
  if (!layer.is_frozen() && product != static_cast<double>(elements)) {
    throw InputError(fmt::format(
        "the shape of '{}', {}, has {:.0f} elements, but its grad_bytes make {}; check its dtype",
        layer.name, layer.shape, product, elements));
  }
  return {static_cast<Bytes>(lengths.front()), static_cast<Bytes>(product)};
}

/// The job has the ranks of one replica. 8003x384 on 2 ranks is padded to 8004x384.
void add_layer(ShardedUnit& unit, const Model& model, std::size_t layer, const Job& job) {
  unit.first_layer = std::min(unit.first_layer, layer);
  unit.gradients.after_layer = layer;
  const auto [rows, elements] = extent_of(model[layer], job);
  if (elements == 0) return;
  const Bytes padded = round_up(rows, static_cast<Bytes>(job.ranks)) * (elements / rows);
  unit.elements += padded;
  unit.stored_bytes += padded * element_bytes(model[layer].stored_dtype.value_or(job.dtype));
  if (model[layer].is_frozen()) return;
  unit.gradients.pieces.push_back({layer, 0, elements * element_bytes(job.dtype)});
  unit.gradients.padding += (padded - elements) * element_bytes(job.dtype);
}

/// Takes the embedding and the head out of the root.
void wrap_ends(const Model& model, const Job& job, const std::vector<std::size_t>& root_layers,
               ShardedModel& sharded) {
  ShardedUnit root;
  ShardedUnit embedding{.first_layer = model.size(), .is_embedding = true};
  ShardedUnit head{.first_layer = model.size(), .is_head = true};
  for (const std::size_t layer : root_layers) {
    const std::string& name = model[layer].trainer_unit;
    add_layer(name == "embedding" ? embedding : name == "head" ? head : root, model, layer, job);
  }
  if (head.elements == 0)
    throw InputError(
        "trainer-fsdp2 needs a Hugging Face model, like --model config.json --batch 1 --seq 4096");
  sharded.outer = {root};
  if (embedding.elements == 0) return sharded.outer.push_back(head);
  sharded.units.insert(sharded.units.begin(), embedding);
  sharded.units.push_back(head);
}

}  // namespace

int shards_of(const SchemeSpec& policy, const Job& job) {
  if (job.ranks % policy.replicas != 0) {
    throw InputError(
        fmt::format("{} ranks cannot form {} replicas of one size; check --replicas and --ranks",
                    job.ranks, policy.replicas));
  }
  if (policy.replicas > 1 && policy.replicas == job.ranks && framework_of(policy.kind).is_trainer)
    throw InputError("with a replica on each rank, the Trainer shards nothing; use --policy ddp");
  return job.ranks / policy.replicas;
}

std::vector<std::string> block_names(const Model& model) {
  std::vector<std::string> names;
  std::set<std::string> seen = {""};
  for (std::size_t i = model.size(); i-- > 0;) {
    if ((model[i].grad_bytes > 0 || model[i].is_frozen()) && seen.insert(model[i].unit).second)
      names.push_back(model[i].unit);
  }
  return names;
}

ShardedModel shard_model(const Model& model, const SchemeSpec& policy, Job job) {
  job.ranks = shards_of(policy, job);
  const int group = policy.group;
  std::map<std::string, std::size_t> unit_of;
  if (group > 0) {
    for (const std::string& name : block_names(model))
      unit_of.emplace(name, unit_of.size() / static_cast<std::size_t>(group));
  }
  ShardedModel sharded;
  sharded.units.resize(divide_up(unit_of.size(), static_cast<Bytes>(std::max(group, 1))),
                       {.first_layer = model.size()});
  std::vector<std::size_t> root_layers;
  for (std::size_t layer = 0; layer < model.size(); ++layer) {
    if (const auto found = unit_of.find(model[layer].unit); found != unit_of.end())
      add_layer(sharded.units[found->second], model, layer, job);
    else
      root_layers.push_back(layer);
  }
  sort_by(sharded.units,
          [&](const ShardedUnit& unit) { return model.size() - unit.gradients.after_layer; });
  if (framework_of(policy.kind).is_trainer) {
    wrap_ends(model, job, root_layers, sharded);
  } else {
    sharded.outer.resize(1);
    for (const std::size_t layer : root_layers) add_layer(sharded.outer.front(), model, layer, job);
  }
  for (ShardedUnit& unit : sharded.outer) unit.gradients.after_layer = model.size() - 1;
  return sharded;
}

DataType stored_type(const Model& model, const Job& job) {
  std::map<DataType, Bytes> elements = {{job.dtype, 0}};
  for (const Layer& layer : model)
    elements[layer.stored_dtype.value_or(job.dtype)] += extent_of(layer, job).elements;
  return std::ranges::max_element(elements, {}, [](auto& entry) { return entry.second; })->first;
}

std::vector<std::string> sharding_notes(const Model& model, const Job& job) {
  std::vector<std::string> notes;
  if (block_names(model).empty())
    notes.emplace_back("The model has no unit column, so FSDP2's root holds every parameter.");
  if (std::ranges::any_of(
          model, [](const Layer& layer) { return layer.grad_bytes > 0 && layer.shape.empty(); }))
    notes.emplace_back(
        "Parameters without a shape are padded as if they had one dimension, which can be too "
        "little.");
  if (!job.param_dtype && stored_type(model, job) == DataType::fp32)
    notes.emplace_back(
        "Weights are gathered as fp32, as they are stored. For mixed precision, give --param-dtype "
        "bf16.");
  return notes;
}

}  // namespace overlap
