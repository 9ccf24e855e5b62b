#include "bench/trace/kernel_slowdown.hpp"

#include <array>
#include <numeric>

#include "harness/base/sort_by.hpp"

namespace overlap::inline trace {
namespace {

struct Samples {
  std::vector<double> alone_us, overlapped_us;
};

using Key = std::array<TextId, 4>;  // kernel, geometry, operator, shapes

Key kernel_key(const GpuTrace& trace, const Kernel& kernel) {
  // An operator that replays a graph says nothing about the shapes of the kernels in it.
  const bool in_graph =
      kernel.launch >= 0 && trace.launches[static_cast<std::size_t>(kernel.launch)].is_graph;
  for (int at = kernel.op; at != kNoOperator && !in_graph;) {
    const Operator& op = trace.operators[static_cast<std::size_t>(at)];
    if (!op.is_annotation) return {kernel.name, kernel.geometry, op.name, op.shapes};
    at = op.parent;
  }
  return {kernel.name, kernel.geometry};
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

void add_device(KernelStudy& study, const GpuTrace& trace, const DeviceActivity& device,
                const DeviceLabel& label) {
  const SpanSet comm = busy_time(device, true);
  std::map<Key, Samples> groups;
  for (const Kernel& kernel : device.kernels) {
    study.has_nccl |= kernel.is_nccl;
    if (kernel.is_nccl) continue;
    const Ns length = kernel.span.length();
    const Ns inside = comm.shared_with(kernel.span);
    study.compute_us += to_us(length);
    // Queued before the profile began. Pooled without their shapes, they give false slowdowns.
    if (kernel.launch < 0 && !trace.launches.empty()) {
      ++study.without_launch;
      continue;
    }
    Samples& samples = groups[kernel_key(trace, kernel)];
    if (length == 0 ? comm.holds(kernel.span.begin) : inside >= length - inside) {
      samples.overlapped_us.push_back(to_us(length));
    } else if (inside == 0) {
      samples.alone_us.push_back(to_us(length));
    }
  }
  const double rounding = rounding_us(device);
  for (const auto& [key, samples] : groups) {
    const auto& [name, geometry, op, shapes] = key;
    const double overlapped_us =
        std::reduce(samples.overlapped_us.begin(), samples.overlapped_us.end());
    study.has_shapes |= tells_sizes(trace.texts[shapes]);
    study.overlapped_us += overlapped_us;
    if (samples.alone_us.empty()) study.never_alone_us += overlapped_us;
    if (samples.alone_us.empty() || samples.overlapped_us.empty()) continue;
    KernelSlowdown row{.label = label,
                       .kernel = trace.texts[name],
                       .geometry = trace.texts[geometry],
                       .op = trace.texts[op],
                       .shapes = trace.texts[shapes],
                       .alone_us = estimate(samples.alone_us),
                       .overlapped_us = estimate(samples.overlapped_us),
                       .overlapped_total_us = overlapped_us};
    row.slowdown = ratio_of(row.overlapped_us, row.alone_us, rounding);
    row.lost_us = (row.overlapped_us.median - row.alone_us.median) * row.overlapped_us.count;
    row.evidence = !tells_sizes(row.shapes)            ? Evidence::no_shapes
                   : row.slowdown.count < kLeastRounds ? Evidence::few_samples
                                                       : Evidence::sound;
    study.kernels.push_back(std::move(row));
  }
}

}  // namespace

void add_kernels(KernelStudy& study, const GpuTrace& trace, const std::string& file) {
  study.from_nsight |= trace.profiler == Profiler::nsight;
  for (const auto& [id, device] : trace.devices)
    add_device(study, trace, device, label_of(trace, id, file));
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

}  // namespace overlap::inline trace
