#include "bench/trace/steps.hpp"

#include <algorithm>
#include "harness/base/sort_by.hpp"

namespace overlap {
namespace {

constexpr Span kNever{kMostNs, -kMostNs};

void widen(Span& span, Span by) {
  span = {std::min(span.begin, by.begin), std::max(span.end, by.end)};
}

/// By start. A step may be marked on each stream.
std::vector<StepWindow> marks_of(const GpuTrace& trace, const DeviceId& id, bool on_gpu) {
  std::map<std::int64_t, Span> spans;
  for (const StepMark& mark : trace.steps) {
    if (mark.on_gpu == on_gpu && mark.process == id.process)
      widen(spans.try_emplace(mark.number, kNever).first->second, mark.span);
  }
  std::vector<StepWindow> marks;
  for (const auto& [number, span] : spans) marks.push_back({number, span});
  sort_by(marks, [](const StepWindow& mark) { return mark.span.begin; });
  return marks;
}

/// From the first to the last kernel of each mark. A side stream that prefetches while the main
/// one still runs the step before does not start a step.
std::vector<StepWindow> work_of(const GpuTrace& trace, const DeviceId& id) {
  std::vector<StepWindow> marks = marks_of(trace, id, false);
  const bool by_launch = !marks.empty() && !trace.launches.empty();
  if (!by_launch) {
    if (auto on_gpu = marks_of(trace, id, true); !on_gpu.empty()) marks = std::move(on_gpu);
  }
  std::vector<StepWindow> work;
  for (const StepWindow& mark : marks) work.push_back({mark.number, kNever});
  std::vector<Span> on_main(marks.size(), kNever);
  std::vector<Span> main_spans;
  const DeviceActivity& device = trace.devices.at(id);
  const TextId main = main_stream(device);
  for (const Kernel& kernel : device.kernels) {
    if (kernel.stream == main) main_spans.push_back(kernel.span);
    if (by_launch && kernel.launch < 0) continue;
    const Ns time = by_launch ? trace.launches[static_cast<std::size_t>(kernel.launch)].time
                              : kernel.span.begin;
    const auto after = std::ranges::upper_bound(
        marks, time, {}, [](const StepWindow& mark) { return mark.span.begin; });
    if (after == marks.begin() || time >= after[-1].span.end) continue;
    const auto step = static_cast<std::size_t>(after - marks.begin()) - 1;
    widen(work[step].span, kernel.span);
    if (kernel.stream == main) widen(on_main[step], kernel.span);
  }
  const SpanSet main_busy(std::move(main_spans));
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (on_main[i] != kNever &&
        main_busy.shared_with(Span{work[i].span.begin, on_main[i].begin}) > 0)
      work[i].span.begin = on_main[i].begin;
  }
  std::erase_if(work, [](const StepWindow& step) { return step.span == kNever; });
  return work;
}

}  // namespace

std::vector<StepWindow> step_windows(const GpuTrace& trace, const DeviceId& id) {
  std::vector<StepWindow> windows = work_of(trace, id);
  sort_by(windows, [](const StepWindow& step) { return step.span.begin; });
  for (std::size_t i = 1; i < windows.size(); ++i) {
    StepWindow& before = windows[i - 1];
    before.reaches_next =
        windows[i].number > before.number && windows[i].number - 1 == before.number;
    if (before.reaches_next || before.span.end > windows[i].span.begin)
      before.span.end = windows[i].span.begin;
  }
  return windows;
}

std::size_t marked_steps(const GpuTrace& trace, const DeviceId& id) {
  return std::max(marks_of(trace, id, false).size(), marks_of(trace, id, true).size());
}

}  // namespace overlap
