#include "bench/policies/sharding.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "bench/policies/step.hpp"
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

/// 8003x384 on 2 ranks is padded to 8004x384.
void add_parameter(ShardedUnit& unit, const Model& model, std::size_t layer, const Job& job) {
  const auto [rows, elements] = extent_of(model[layer], job);
  if (elements == 0) return;
  const Bytes padded = round_up(rows, static_cast<Bytes>(job.ranks)) * (elements / rows);
  unit.elements += padded;
  unit.stored_bytes += padded * element_bytes(model[layer].stored_dtype.value_or(job.dtype));
  if (model[layer].is_frozen()) return;
  unit.gradients.pieces.push_back({layer, 0, elements * element_bytes(job.dtype)});
  unit.gradients.padding += (padded - elements) * element_bytes(job.dtype);
}

/// Follows FSDP2's host, and counts what it allocates and frees on the way.
class ShardedStep {
 public:
  ShardedStep(const Model& model, const SchemeSpec& policy, const Job& job)
      : layers_(model.size()),
        policy_(policy),
        writer_(model, job),
        ranks_(static_cast<Bytes>(job.ranks)),
        stored_(stored_type(model, job)),
        gathered_(gathered_type(model, job)),
        reduced_(job.dtype) {
    const ShardedModel sharded = shard_model(model, policy.group, job);
    const auto state_of = [&](const ShardedUnit& unit) {
      const Bytes trained = unit.gradients.bytes() / element_bytes(reduced_);
      own_elements_ += trained / ranks_;
      held_ += unit.stored_bytes / ranks_;
      return UnitState{unit, trained};
    };
    root_ = state_of(sharded.root);
    for (const ShardedUnit& unit : sharded.units) {
      starting_at_[unit.first_layer] = ending_at_[unit.gradients.after_layer] = units_.size();
      units_.push_back(state_of(unit));
    }
  }

  Program write() && {
    forward();
    backward();
    writer_.update_at_end(own_elements_);
    Program step = std::move(writer_).finish();
    step.memory_bytes = static_cast<double>(peak_);
    step.has_priority = true;
    return step;
  }

 private:
  struct UnitState : ShardedUnit {
    Bytes trained = 0;  // of its elements
    bool is_whole = false;
    struct Gather {
      std::size_t transfer, operation;
    };
    std::optional<Gather> in_flight = {};
  };

  void allocate(Bytes elements, DataType type) {
    peak_ = std::max(peak_, held_ += elements * element_bytes(type));
  }
  void release(Bytes elements, DataType type) { held_ -= elements * element_bytes(type); }

  void forward() {
    make_whole(root_);
    std::size_t next = 0;
    for (std::size_t layer = layers_; layer-- > 0;) {
      if (next < units_.size() && units_[next].gradients.after_layer == layer) {
        make_whole(units_[next++]);
        const std::size_t end =
            std::min(next + static_cast<std::size_t>(policy_.prefetch), units_.size());
        for (std::size_t ahead = next; ahead < end; ++ahead) gather(units_[ahead]);
      }
      writer_.add_layer(Phase::forward, layer);
      if (policy_.reshard && starting_at_.contains(layer)) reshard(units_[starting_at_.at(layer)]);
    }
    release(std::exchange(lingering_, 0), gathered_);
  }

  void backward() {
    phase_ = Phase::backward;
    allocate(root_.trained, gathered_);  // its gradients
    if (!units_.empty()) gather(units_.back());
    const auto depth = static_cast<std::size_t>(std::max(policy_.prefetch, 1));
    for (std::size_t layer = 0; layer < layers_; ++layer) {
      if (starting_at_.contains(layer)) {
        const std::size_t i = starting_at_.at(layer);
        make_whole(units_[i]);
        for (std::size_t ahead = 1; ahead <= std::min(depth, i); ++ahead) gather(units_[i - ahead]);
        allocate(units_[i].trained, gathered_);
      }
      writer_.add_layer(Phase::backward, layer);
      if (ending_at_.contains(layer)) reduce(units_[ending_at_.at(layer)]);
    }
    reduce(root_);
  }

  void gather(UnitState& unit) {
    if (unit.elements == 0 || unit.is_whole || unit.in_flight) return;
    const std::size_t transfer = writer_.add({phase_, CollectiveKind::all_gather, gathered_,
                                              gathered_, unit.elements, unit.gradients.pieces});
    // It takes the buffer of an earlier gather. Forward keeps one more, so as to run ahead.
    const auto buffer_is_free = phase_ == Phase::forward ? earlier_copy_out_ : latest_copy_out_;
    const auto copy_in = [&] {
      return writer_.add_copy(OperationKind::copy_in, Stream::second_side, transfer,
                              unit.elements / ranks_, buffer_is_free);
    };
    if (gathered_ != stored_) copy_in();  // the cast
    const std::size_t staged = copy_in();
    unit.in_flight = {transfer,
                      writer_.add({OperationKind::collective, Stream::comm, transfer, staged})};
    allocate(unit.elements, gathered_);
  }

  void make_whole(UnitState& unit) {
    gather(unit);
    const std::optional<UnitState::Gather> arriving = std::exchange(unit.in_flight, std::nullopt);
    if (!arriving) return;
    writer_.await(arriving->operation);
    earlier_copy_out_ =
        std::exchange(latest_copy_out_, writer_.add_copy(OperationKind::copy_out, Stream::compute,
                                                         arriving->transfer, unit.elements));
    unit.is_whole = true;
    release(std::exchange(lingering_, 0), gathered_);
    allocate(unit.elements, gathered_);
    if (phase_ == Phase::forward)
      lingering_ = unit.elements;
    else
      release(unit.elements, gathered_);
  }

  void reshard(UnitState& unit) {
    unit.is_whole = false;
    release(unit.elements, gathered_);
  }

  void reduce(UnitState& unit) {
    reshard(unit);
    if (unit.trained == 0) return;
    // There is one input buffer, which the previous reduction must give back.
    if (latest_reduction_) writer_.await(*latest_reduction_);
    release(std::exchange(reducing_, unit.trained), reduced_);
    allocate(unit.trained, reduced_);
    release(unit.trained, gathered_);  // its whole gradients
    const Bytes share = unit.trained / ranks_;
    allocate(share, stored_);
    const std::size_t transfer = writer_.add({phase_, CollectiveKind::reduce_scatter, reduced_,
                                              reduced_, unit.trained, unit.gradients.pieces});
    const std::size_t filled =
        writer_.add_copy(OperationKind::copy_in, Stream::compute, transfer, unit.trained);
    latest_reduction_ = writer_.add({OperationKind::collective, Stream::comm, transfer, filled});
    if (reduced_ != stored_)
      writer_.add_copy(OperationKind::copy_out, Stream::comm, transfer, share);  // the cast
    writer_.update_bucket(transfer, share);
  }

  std::size_t layers_;
  const SchemeSpec& policy_;
  StepWriter writer_;
  Bytes ranks_;
  DataType stored_, gathered_, reduced_;
  UnitState root_;
  std::vector<UnitState> units_;
  std::map<std::size_t, std::size_t> starting_at_, ending_at_;  // the unit at a layer of backward
  Phase phase_ = Phase::forward;
  std::optional<std::size_t> latest_copy_out_, earlier_copy_out_, latest_reduction_;
  Bytes own_elements_ = 0;
  Bytes lingering_ = 0;  // elements of the gather's output that forward has not freed yet
  Bytes reducing_ = 0;   // likewise of a reduction's input
  Bytes held_ = 0, peak_ = 0;
};

}  // namespace

std::vector<std::string> block_names(const Model& model) {
  std::vector<std::string> names;
  std::set<std::string> seen = {""};
  for (std::size_t i = model.size(); i-- > 0;) {
    if ((model[i].grad_bytes > 0 || model[i].is_frozen()) && seen.insert(model[i].unit).second)
      names.push_back(model[i].unit);
  }
  return names;
}

ShardedModel shard_model(const Model& model, int group, const Job& job) {
  std::map<std::string, std::size_t> unit_of;
  if (group > 0) {
    for (const std::string& name : block_names(model))
      unit_of.emplace(name, unit_of.size() / static_cast<std::size_t>(group));
  }
  ShardedModel sharded;
  sharded.units.resize(divide_up(unit_of.size(), static_cast<Bytes>(std::max(group, 1))),
                       {.first_layer = model.size()});
  for (std::size_t layer = 0; layer < model.size(); ++layer) {
    const auto found = unit_of.find(model[layer].unit);
    ShardedUnit& unit = found == unit_of.end() ? sharded.root : sharded.units[found->second];
    unit.first_layer = std::min(unit.first_layer, layer);
    unit.gradients.after_layer = layer;
    add_parameter(unit, model, layer, job);
  }
  sharded.root.gradients.after_layer = model.size() - 1;
  sort_by(sharded.units,
          [&](const ShardedUnit& unit) { return model.size() - unit.gradients.after_layer; });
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

Program sharded_step(const Model& model, const SchemeSpec& policy, const Job& job) {
  return ShardedStep(model, policy, job).write();
}

}  // namespace overlap
