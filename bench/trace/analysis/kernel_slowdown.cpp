#include "bench/trace/analysis/kernel_slowdown.hpp"

#include <numeric>

#include <fmt/format.h>
#include "harness/base/algorithms.hpp"
#include "harness/base/errors.hpp"

namespace overlap {
namespace {

struct Samples {
  std::vector<double> alone_us;
  std::vector<const Kernel*> overlapped;
};

using Key = std::array<TextId, 4>;  // kernel, geometry, operator, shapes

/// An operator that replays a graph says nothing about the shapes of the kernels in it.
const Operator* launching_operator(const GpuTrace& trace, const Kernel& kernel) {
  if (kernel.launch >= 0 && trace.launches[static_cast<std::size_t>(kernel.launch)].is_graph)
    return nullptr;
  const Operator* op = trace.operator_at(kernel.op);
  while (op != nullptr && op->is_annotation) op = trace.operator_at(op->parent);
  return op;
}

/// Queued before the profile began. Pooled without their shapes, they give false slowdowns.
bool lacks_launch(const GpuTrace& trace, const Kernel& kernel) {
  return kernel.launch < 0 && !trace.launches.empty();
}

std::map<Key, Samples> samples_of(const GpuTrace& trace, const DeviceActivity& device) {
  const SpanSet comm = busy_time(device, true);
  std::map<Key, Samples> groups;
  for (const Kernel& kernel : device.kernels) {
    if (kernel.is_comm() || lacks_launch(trace, kernel)) continue;
    const Operator* const op = launching_operator(trace, kernel);
    Samples& samples =
        groups[op == nullptr ? Key{kernel.name, kernel.geometry}
                             : Key{kernel.name, kernel.geometry, op->name, op->shapes}];
    const Ns length = kernel.span.length();
    const Ns inside = comm.shared_with(kernel.span);
    if (length == 0 ? comm.holds(kernel.span.begin) : inside >= length - inside) {
      samples.overlapped.push_back(&kernel);
    } else if (inside == 0) {
      samples.alone_us.push_back(to_us(length));
    }
  }
  return groups;
}

std::array<std::string, 4> texts_of(const GpuTrace& trace, const Key& key) {
  return {trace.texts[key[0]], trace.texts[key[1]], trace.texts[key[2]], trace.texts[key[3]]};
}

/// Older profilers write "[[], []]" for an operator that takes lists of tensors.
bool tells_sizes(const std::string& shapes) {
  return shapes.find_first_of("0123456789") != shapes.npos;
}

/// Older profilers count whole microseconds, which makes 2 against 3 look like a sure 1.5x.
double rounding_us(const DeviceActivity& device) {
  const auto whole = [](const Kernel& kernel) { return kernel.span.length() % 1000 == 0; };
  return std::ranges::all_of(device.kernels, whole) ? 0.5 : 0;
}

Estimate ratio_of(const Estimate& overlapped, const Estimate& alone, double rounding) {
  const auto over = [](double a, double b) { return b > 0 ? a / b : kNone; };
  Estimate ratio{.median = over(overlapped.median, alone.median),
                 .count = std::min(overlapped.count, alone.count)};
  if (applies(overlapped.lo) && applies(alone.lo) && applies(ratio.median)) {
    ratio.lo = over(std::max(overlapped.lo - rounding, 0.0), alone.hi + rounding);
    ratio.hi = over(overlapped.hi + rounding, alone.lo - rounding);
  }
  return ratio;
}

TracedCollective most_met(const std::vector<TracedCollective>& calls,
                          const std::vector<const Kernel*>& kernels) {
  constexpr int kMostAtOnce = 16;
  std::map<TracedMessage, std::pair<Ns, const TracedCollective*>> met;
  for (const Kernel* const kernel : kernels) {
    auto call = std::ranges::upper_bound(
        calls, kernel->span.end, {}, [](const TracedCollective& each) { return each.span.begin; });
    for (int looked = 0; looked < kMostAtOnce && call != calls.begin(); ++looked) {
      --call;
      const Ns shared = std::min(call->span.end, kernel->span.end) -
                        std::max(call->span.begin, kernel->span.begin);
      if (shared > 0) met[call->message] = {add_lengths(met[call->message].first, shared), &*call};
    }
  }
  if (met.empty()) return {};
  return *std::ranges::max_element(met, {}, [](const auto& entry) {
            return entry.second.first;
          })->second.second;
}

std::optional<Replica> replica_for(const GpuTrace& trace, const DeviceActivity& device,
                                   const Kernel& kernel) {
  const Operator* const inner = launching_operator(trace, kernel);
  if (inner == nullptr) return std::nullopt;
  const Operator* const op = replayable_operator(trace, kernel);
  if (op == nullptr) return memory_bound_replica(trace, *inner, kernel);
  constexpr std::ptrdiff_t kReach = 32;  // an operator's kernels start one after another
  const auto at = &kernel - device.kernels.data();
  std::vector<const Kernel*> kernels;
  for (auto i = std::max(at, kReach) - kReach;
       i < std::min(at + kReach, std::ssize(device.kernels)); ++i) {
    const Kernel& each = device.kernels[static_cast<std::size_t>(i)];
    if (replayable_operator(trace, each) == op) kernels.push_back(&each);
  }
  return replica_of(trace, *op, kernels);
}

/// Null where the baseline has none, or too few and this profile more.
const std::vector<double>* baseline_times(KernelStudy& study, const std::array<std::string, 4>& key,
                                          const std::vector<double>& own) {
  if (!study.baseline) return nullptr;
  const auto found = study.baseline->times_us.find(key);
  if (found == study.baseline->times_us.end()) return nullptr;
  const std::vector<double>& theirs = found->second;
  if (!own.empty() && tells_sizes(key[3])) {
    study.alone_here_us += median(own) * static_cast<double>(own.size());
    study.alone_there_us += median(theirs) * static_cast<double>(own.size());
  }
  return theirs.size() < kLeastRounds && own.size() > theirs.size() ? nullptr : &theirs;
}

void judge_evidence(KernelSlowdown& row, double rounding) {
  row.slowdown = ratio_of(row.overlapped_us, row.alone_us, rounding);
  row.lost_us = (row.overlapped_us.median - row.alone_us.median) * row.overlapped_us.count;
  row.evidence = !tells_sizes(row.shapes)            ? Evidence::no_shapes
                 : row.slowdown.count < kLeastRounds ? Evidence::few_samples
                                                     : Evidence::sound;
}

void require_same_gpu(const AloneTimes& baseline, const DeviceLabel& label) {
  if (baseline.gpu.empty() || label.model.empty() || baseline.gpu == label.model) return;
  throw InputError(fmt::format(
      "--baseline ran on {} and {} on {}, so its times are not those of these kernels alone",
      baseline.gpu, label.file, label.model));
}

}  // namespace

void add_alone_times(AloneTimes& baseline, const GpuTrace& trace, const DeviceLabel& label) {
  const DeviceActivity& device = trace.devices.at(label.id);
  baseline.rounding_us = std::max(baseline.rounding_us, rounding_us(device));
  baseline.gpu = label.model;
  for (const auto& [key, samples] : samples_of(trace, device)) {
    if (!samples.alone_us.empty())
      std::ranges::copy(samples.alone_us,
                        std::back_inserter(baseline.times_us[texts_of(trace, key)]));
  }
}

void add_kernels(KernelStudy& study, const GpuTrace& trace, const DeviceTime& time) {
  const DeviceActivity& device = trace.devices.at(time.label.id);
  if (study.baseline) require_same_gpu(*study.baseline, time.label);
  for (const Kernel& kernel : device.kernels) {
    if (kernel.is_comm()) continue;
    study.compute_us += to_us(kernel.span.length());
    study.without_launch += lacks_launch(trace, kernel) ? 1U : 0U;
  }
  const double rounding =
      std::max(rounding_us(device), study.baseline ? study.baseline->rounding_us : 0);
  for (const auto& [key, samples] : samples_of(trace, device)) {
    const std::array<std::string, 4> texts = texts_of(trace, key);
    const auto* const from_baseline = baseline_times(study, texts, samples.alone_us);
    const std::vector<double>& alone_us = from_baseline ? *from_baseline : samples.alone_us;
    std::vector<double> overlapped_us;
    for (const Kernel* const kernel : samples.overlapped)
      overlapped_us.push_back(to_us(kernel->span.length()));
    const double total_us = std::reduce(overlapped_us.begin(), overlapped_us.end());
    study.has_shapes |= tells_sizes(texts[3]);
    study.overlapped_us += total_us;
    if (alone_us.empty()) study.never_alone_us += total_us;
    if (alone_us.empty() || overlapped_us.empty()) continue;
    study.kernels.push_back({.label = time.label,
                             .kernel = texts[0],
                             .geometry = texts[1],
                             .op = texts[2],
                             .shapes = texts[3],
                             .alone_us = estimate(alone_us),
                             .overlapped_us = estimate(overlapped_us),
                             .overlapped_total_us = total_us,
                             .alone_from_baseline = from_baseline != nullptr,
                             .beside = most_met(time.calls, samples.overlapped),
                             .replica = replica_for(trace, device, *samples.overlapped.front())});
    judge_evidence(study.kernels.back(), rounding);
  }
}

void rank_kernels(KernelStudy& study) {
  sort_by(study.kernels,
          [](const KernelSlowdown& row) { return std::pair(row.evidence, -row.lost_us); });
}

Losses losses_of(const KernelStudy& study) {
  constexpr double kLeastShareThatClears = 0.1;
  constexpr double kAllButRounding = 0.999;
  Losses losses;
  for (const KernelSlowdown& row : study.kernels) {
    if (row.evidence == Evidence::sound) losses.judged_us += row.overlapped_total_us;
    if (row.verdict() != Verdict::above) continue;
    losses.slowed.push_back(&row);
    losses.lost_us += row.lost_us;
  }
  losses.says_nothing =
      losses.slowed.empty() && losses.judged_us < kLeastShareThatClears * study.overlapped_us;
  losses.covers_all = losses.judged_us >= kAllButRounding * study.overlapped_us;
  return losses;
}

}  // namespace overlap
