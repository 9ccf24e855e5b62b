#include "bench/session/layer_kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/policies/simulate.hpp"

namespace overlap {
namespace {

constexpr int kTimings = 3;

double total_us(const std::vector<double>& times_us) {
  return std::accumulate(times_us.begin(), times_us.end(), 0.0,
                         [](double sum, double time) { return sum + std::fmax(time, 0); });
}

bool are_empty(const std::vector<Call>& calls) { return std::ranges::all_of(calls, &Call::empty); }

Program in_turn(const std::vector<ComputeSpec>& kernels, const std::vector<Call>& calls) {
  Program program{.kernels = kernels, .calls = calls};
  for (std::size_t call = 0; call < calls.size(); ++call) program.add_call(call);
  return program;
}

class LayerFitter {
 public:
  LayerFitter(Runner& runner, const Model& model) : runner_(runner), model_(model) {}

  LayerKernels fit(bool needs_forward) && {
    const bool timed = std::ranges::any_of(model_, [](const Layer& layer) {
      return layer.other_work_us() > 0 || layer.forward_us > 0;
    });
    // First, so that a unit's position is its number.
    const bool assumes_forward = needs_forward && !has_forward(model_);
    if (timed || assumes_forward) fitted_.kernels = runner_.context.kernels.units_of_work;
    for (const Layer& layer : model_) {
      backward_.push_back(call_of(layer.compute));
      forward_.push_back(call_of(layer.forward_compute));
    }
    warm_up_kernels(runner_, plain_, fitted_.kernels);
    for (const ComputeSpec& kernel : fitted_.kernels) {
      for (const std::string& note : runner_.workspace().workload(plain_, kernel).notes())
        fitted_.notes.push_back(fmt::format("{}: {}.", kernel.text, note));
    }
    if (timed) fill_timed_layers();
    fitted_.layer_us = time_each_us(backward_);
    if (has_forward_kernels(model_)) fitted_.forward_us = time_each_us(forward_);
    if (assumes_forward) assume_forward();
    fitted_.calls = backward_;
    fitted_.calls.insert(fitted_.calls.end(), forward_.begin(), forward_.end());
    return std::move(fitted_);
  }

 private:
  Call call_of(const std::vector<ComputeSpec>& launched) {
    std::vector<ComputeSpec>& kernels = fitted_.kernels;
    Call call;
    for (const ComputeSpec& kernel : launched) {
      if (std::ranges::count(kernels, kernel) == 0) kernels.push_back(kernel);
      call.push_back(
          static_cast<std::size_t>(std::ranges::find(kernels, kernel) - kernels.begin()));
    }
    return call;
  }

  Timeline run(const std::vector<Call>& calls, Timing timing) const {
    return runner_.measure(plain_, in_turn(fitted_.kernels, calls), timing, "layer-timing");
  }

  std::vector<double> time_each_us(const std::vector<Call>& calls) const {
    std::vector<std::vector<double>> times(model_.size());
    for (int i = 0; i < kTimings; ++i) {
      for (const Interval& call : run(calls, Timing::every_launch).calls)
        times[call.subject].push_back(call.length_us());
    }
    std::vector<double> medians;
    for (const std::vector<double>& layer : times) medians.push_back(median(layer));
    return largest_over_ranks(runner_.context.group, medians);
  }

  double time_alone_us(const std::vector<Call>& calls) const {
    std::vector<double> times;
    for (int i = 0; i < kTimings; ++i) times.push_back(run(calls, Timing::at_ends).end_us());
    return largest_over_ranks(runner_.context.group, median(times));
  }

  std::vector<Call> gemms_for(const std::vector<double>& times_us) const {
    constexpr std::size_t kBatch = 16;
    std::vector<double> unit_us;
    for (std::size_t unit = 0; unit < runner_.context.kernels.units_of_work.size(); ++unit)
      unit_us.push_back(time_alone_us({Call(kBatch, unit)}) / kBatch);
    // Mixed units run at another speed than each does alone, so the whole is timed and corrected.
    // A slow moment can spoil a correction, so the next timing must confirm it.
    constexpr int kMostCorrections = 4;
    const double wanted_us = total_us(times_us);
    const double near_enough_us = std::max(0.01 * wanted_us, unit_us.back());
    std::vector<Call> calls = units_for(times_us, unit_us);
    double scale = 1;
    for (int done = 0; done < kMostCorrections && !are_empty(calls); ++done) {
      const double took_us = time_alone_us(calls);
      if (done > 0 && std::abs(took_us - wanted_us) <= near_enough_us) break;
      scale = std::clamp(scale * took_us / wanted_us, 0.5, 2.0);
      std::vector<double> scaled_us = unit_us;
      for (double& each : scaled_us) each *= scale;
      calls = units_for(times_us, scaled_us);
    }
    return calls;
  }

  void assume_forward() {
    for (const double time_us : fitted_.layer_us)
      fitted_.forward_us.push_back(time_us * kForwardOverBackward);
    forward_ = gemms_for(fitted_.forward_us);
    fitted_.notes.push_back(fmt::format("{} It ran as GEMMs.", kAssumedForwardNote));
  }

  void fill_timed_layers() {
    std::vector<double> times_us;  // backward, then forward
    for (const Layer& layer : model_) times_us.push_back(layer.other_work_us());
    for (const Layer& layer : model_) times_us.push_back(std::fmax(layer.forward_us, 0));
    if (has_forward(model_))
      fitted_.forward_us.assign(times_us.begin() + std::ssize(model_), times_us.end());
    const double wanted_us = total_us(times_us);
    const std::vector<Call> calls = gemms_for(times_us);
    if (are_empty(calls)) {
      // What a trace leaves over beside its kernels can be next to nothing.
      if (std::ranges::any_of(model_, [](const Layer& layer) { return layer.kernels_us > 0; }))
        return;
      throw Unsupported(fmt::format(
          "the model's times add up to {}, less than one kernel here; are they in microseconds?",
          format_time(wanted_us)));
    }
    fitted_.notes.push_back(fmt::format(
        "Work that the model gives as {} of time ran as GEMMs, which took {} alone. The "
        "real kernels may suffer more or less beside a collective.",
        format_time(wanted_us), format_time(time_alone_us(calls))));
    for (std::size_t i = 0; i < model_.size(); ++i) {
      backward_[i].insert(backward_[i].begin(), calls[i].begin(), calls[i].end());
      std::ranges::copy(calls[model_.size() + i], std::back_inserter(forward_[i]));
    }
  }

  Runner& runner_;
  const Model& model_;
  const Case plain_{.scheme = {kSerial}};
  LayerKernels fitted_;
  std::vector<Call> backward_, forward_;
};

}  // namespace

LayerKernels fit_layers(Runner& runner, const Model& model, bool needs_forward) {
  return LayerFitter(runner, model).fit(needs_forward);
}

void warm_up_kernels(Runner& runner, const Case& item, const std::vector<ComputeSpec>& kernels) {
  Call each(kernels.size());
  std::iota(each.begin(), each.end(), 0);
  const Program program = in_turn(kernels, {each});
  runner.prepare(item, program);
  runner.warm_up(item, program);
}

std::vector<Call> units_for(const std::vector<double>& times_us,
                            const std::vector<double>& unit_us) {
  constexpr std::size_t kMostUnits = 1'000'000;
  std::vector<Call> layers;
  std::size_t units = 0;
  double owed_us = 0;
  for (const double time_us : times_us) {
    Call& calls = layers.emplace_back();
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

}  // namespace overlap
