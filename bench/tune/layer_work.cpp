#include "bench/tune/layer_work.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "bench/policies/simulate.hpp"
#include "harness/base/statistics.hpp"
#include "harness/measure/agreement.hpp"

namespace overlap {
namespace {

constexpr int kTimings = 3;

double total_us(const std::vector<double>& times_us) {
  return std::accumulate(times_us.begin(), times_us.end(), 0.0,
                         [](double sum, double time) { return sum + std::fmax(time, 0); });
}

std::set<std::size_t> calls_in(const LayerCalls& layers) {
  std::set<std::size_t> calls;
  for (const auto& layer : layers) calls.insert(layer.begin(), layer.end());
  return calls;
}

}  // namespace

LayerCalls units_for(const std::vector<double>& times_us, const std::vector<double>& unit_us) {
  constexpr std::size_t kMostUnits = 1'000'000;
  LayerCalls layers;
  std::size_t units = 0;
  double owed_us = 0;
  for (const double time_us : times_us) {
    std::vector<std::size_t>& calls = layers.emplace_back();
    if (!(time_us > 0)) continue;
    owed_us += time_us;
    for (std::size_t unit = 0; unit < unit_us.size(); ++unit) {
      const double least_us = unit + 1 == unit_us.size() ? unit_us[unit] / 2 : unit_us[unit];
      while (owed_us >= least_us) {
        if (++units > kMostUnits)
          throw Unsupported(
              "the model's times need over a million launches; are they in microseconds?");
        calls.push_back(unit);
        owed_us -= unit_us[unit];
      }
    }
  }
  return layers;
}

LayerWork::LayerWork(const RankContext& context, const Model& model, bool needs_forward)
    : context_(context) {
  const bool timed = std::ranges::any_of(
      model, [](const Layer& layer) { return layer.other_work_us() > 0 || layer.forward_us > 0; });
  if (timed || needs_forward)
    specs_ = context.kernels.units_of_work;  // first, so that a unit's position is its number
  for (const Layer& layer : model) {
    std::vector<std::size_t>& calls = backward_.emplace_back();
    for (const ComputeSpec& spec : layer.compute) calls.push_back(number_of(spec));
  }
  prepare({});
  if (timed) fill_timed_layers(model);

  std::vector<std::vector<double>> times(model.size());
  const Schedule alone = layers_schedule(backward_, Timing::every_launch);
  for (int run = 0; run < kTimings; ++run) {
    const Timeline timeline = run_measured(context_, alone, setup_of({}));
    for (std::size_t i = 0; i < times.size(); ++i)
      times[i].push_back(timeline.calls[i].length_us());
  }
  for (const std::vector<double>& layer : times) layer_us_.push_back(median(layer));
  layer_us_ = largest_over_ranks(context.group, layer_us_);
  if (needs_forward && !has_forward(model)) assume_forward();
}

std::size_t LayerWork::number_of(const ComputeSpec& spec) {
  if (std::ranges::count(specs_, spec) == 0) specs_.push_back(spec);
  return static_cast<std::size_t>(std::ranges::find(specs_, spec) - specs_.begin());
}

RunSetup LayerWork::setup_of(const KernelOptions& options) const {
  return {.label = "a run of the model's layers alone",
          .launch = [this, options](Stream /*stream*/, std::size_t call) { launch(options, call); },
          .call_room = call_room()};
}

std::size_t LayerWork::call_room() const {
  std::size_t room = 1;
  for (const ComputeSpec& spec : specs_) room = std::max(room, room_for(spec));
  return room;
}

void LayerWork::prepare(const KernelOptions& options) {
  if (workloads_.contains(options)) return;
  std::vector<std::unique_ptr<Workload>> made;
  set_up_together(context_.group, [&] {
    Bytes needed = 0;
    for (const ComputeSpec& spec : specs_) needed += memory_for(spec);
    require_memory(context_.backend, needed);
    for (const ComputeSpec& spec : specs_) {
      context_.group.watchdog().begin("setting up " + spec.text);
      require_memory(context_.backend,
                     memory_for(spec));  // again, after the workspaces so far
      made.push_back(context_.kernels.make_workload(spec, options));
      for (const std::string& note : made.back()->notes())
        notes_.push_back(fmt::format("{}: {}.", spec.text, note));
    }
  });
  workloads_[options] = std::move(made);
  std::vector<std::size_t> each(specs_.size());
  std::iota(each.begin(), each.end(), 0);
  run_warm_up(context_, layers_schedule({each}, Timing::at_ends), setup_of(options));
}

double LayerWork::time_alone_us(const LayerCalls& layers) const {
  const Schedule schedule = layers_schedule(layers, Timing::at_ends);
  std::vector<double> times;
  for (int run = 0; run < kTimings; ++run)
    times.push_back(run_measured(context_, schedule, setup_of({})).end_us());
  return largest_over_ranks(context_.group, median(times));
}

LayerCalls LayerWork::gemms_for(const std::vector<double>& times_us) const {
  constexpr std::size_t kBatch = 16;
  std::vector<double> unit_us;
  for (std::size_t unit = 0; unit < context_.kernels.units_of_work.size(); ++unit) {
    unit_us.push_back(time_alone_us({std::vector(kBatch, unit)}) / kBatch);
  }
  // Mixed units run at another speed than each does alone, so the whole is timed and corrected
  // once.
  LayerCalls calls = units_for(times_us, unit_us);
  if (calls_in(calls).empty()) return calls;
  const double correction = std::clamp(time_alone_us(calls) / total_us(times_us), 0.5, 2.0);
  for (double& each : unit_us) each *= correction;
  return units_for(times_us, unit_us);
}

void LayerWork::assume_forward() {
  for (const double time_us : layer_us_) forward_us_.push_back(time_us * kForwardOverBackward);
  forward_ = gemms_for(forward_us_);
  notes_.push_back(fmt::format("{} It ran as GEMMs.", kAssumedForwardNote));
}

void LayerWork::fill_timed_layers(const Model& model) {
  std::vector<double> times_us;  // backward, then forward
  for (const Layer& layer : model) times_us.push_back(layer.other_work_us());
  for (const Layer& layer : model) times_us.push_back(std::fmax(layer.forward_us, 0));
  if (has_forward(model)) forward_us_.assign(times_us.begin() + std::ssize(model), times_us.end());
  const double wanted_us = total_us(times_us);
  const LayerCalls calls = gemms_for(times_us);
  if (calls_in(calls).empty()) {
    // What a trace leaves over beside its kernels can be next to nothing.
    if (std::ranges::any_of(model, [](const Layer& layer) { return layer.kernels_us > 0; })) {
      if (has_forward(model)) forward_.resize(model.size());
      return;
    }
    throw Unsupported(fmt::format(
        "the model's times add up to {}, less than one kernel here; are they in microseconds?",
        format_time(wanted_us)));
  }
  notes_.push_back(
      fmt::format("Work that the model gives as {} of time ran as GEMMs, which took {} alone. The "
                  "real kernels may suffer more or less beside a collective.",
                  format_time(wanted_us), format_time(time_alone_us(calls))));
  for (std::size_t i = 0; i < model.size(); ++i) {
    backward_[i].insert(backward_[i].begin(), calls[i].begin(), calls[i].end());
    if (has_forward(model)) forward_.push_back(calls[model.size() + i]);
  }
}

void LayerWork::poison_outputs(const KernelOptions& options) {
  for (const auto& workload : workloads_.at(options)) workload->poison_outputs();
}

std::string LayerWork::find_error(const KernelOptions& options) const {
  for (const std::size_t call : calls_in(backward_)) {
    context_.group.watchdog().begin("checking the outputs of " + specs_[call].text);
    if (std::string error = workloads_.at(options)[call]->find_error(); !error.empty())
      return specs_[call].text + ": " + error;
  }
  return "";
}

}  // namespace overlap
