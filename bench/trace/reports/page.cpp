#include "bench/trace/reports/reports.hpp"

#include "bench/page/page_file.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

/// A slice for each pixel, with the share of it that is busy. A bar for each kernel would make the
/// page as large as the trace.
void add_bars(Value::List& bars, const char* lane, const SpanSet& busy, Span window) {
  constexpr Ns kSlices = 960;
  constexpr double kShades = 10;
  const Ns width = window.length() / kSlices + 1;
  Ns begin = window.begin;
  double shade = 0;
  const auto end_bar = [&](Ns end) {
    if (shade > 0)
      bars.emplace_back(
          Value::List{lane, to_us(begin - window.begin), to_us(end - window.begin), shade});
    begin = end;
  };
  for (Ns at = window.begin; at < window.end; at += width) {
    const Span slice{at, std::min(at + width, window.end)};
    const double next =
        std::ceil(kShades * to_us(busy.shared_with(slice)) / to_us(slice.length()) - 1e-9) /
        kShades;
    if (next == shade) continue;
    end_bar(at);
    shade = next;
  }
  end_bar(window.end);
}

}  // namespace

void add_stretches(Value::List& stretches, const GpuTrace& trace, const DeviceTime& time) {
  constexpr std::size_t kMostStretches = 48;  // 16 GPUs
  if (stretches.size() >= kMostStretches) return;
  const Lanes lanes(trace.devices.at(time.label.id));
  const auto add = [&](const char* name, Span window, const std::string& step) {
    Value::List bars;
    add_bars(bars, "compute", lanes.compute, window);
    add_bars(bars, "comm", lanes.comm, window);
    add_bars(bars, "exposed", lanes.exposed, window);
    stretches.emplace_back(Fields{{"name", name},
                                  {"gpu", device_name(time.label) + step},
                                  {"file", time.label.file},
                                  {"bars", bars}});
  };
  std::vector<StepTime> steps = time.steps;
  sort_by(steps, [](const StepTime& step) { return step.time.span; });
  const auto add_step = [&](const char* name, const StepWindow& step) {
    add(name, step.span, ", step " + std::to_string(step.number));
  };
  if (!steps.empty()) add_step("The step of median length", steps[(steps.size() - 1) / 2].window);
  if (steps.size() > 1) add_step("The longest step", steps.back().window);
  add("The whole profile", time.window, "");
}

std::string trace_page(const Report& report, const Value::List& stretches) {
  return to_html(Fields{{"screen", page_blocks(report)},
                        {"swept", Value::List{}},
                        {"runs", Value::List{}},
                        {"stretches", stretches}});
}

}  // namespace overlap
