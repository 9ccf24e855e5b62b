#include "bench/trace/reports/reports.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>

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

std::string names_of(const std::vector<std::string>& paths) {
  std::filesystem::path first = std::filesystem::absolute(paths.front()).lexically_normal();
  if (!first.has_filename()) first = first.parent_path();
  return first.filename().string() +
         (paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

/// Few profilers record a date, so this is the file's. A pipe has none.
std::string date_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || S_ISFIFO(status.st_mode)) return "";
  return fmt::format("saved {:%Y-%m-%d %H:%M} UTC", fmt::gmtime(status.st_mtime));
}

}  // namespace

void add_stretches(Stretches& stretches, const GpuTrace& trace, const DeviceTime& time) {
  constexpr std::size_t kMostStretches = 48;  // 16 GPUs
  if (stretches.drawn.size() >= kMostStretches) return;
  const Lanes lanes(trace.devices.at(time.label.id));
  const auto add = [&](const char* name, Span window, const std::string& step) {
    Value::List bars;
    add_bars(bars, "compute", lanes.compute, window);
    add_bars(bars, "comm", lanes.comm, window);
    add_bars(bars, "exposed", lanes.exposed, window);
    stretches.drawn.emplace_back(
        Fields{{"name", name},
               {"gpu", device_name(time.label) + step},
               {"file", time.label.file},
               {"on_cpus", time.label.profiler == Profiler::pytorch_on_cpus},
               {"bars", bars}});
  };
  std::vector<StepTime> steps = time.steps;
  sort_by(steps, [](const StepTime& step) { return step.time.span; });
  const auto add_step = [&](const char* name, const StepWindow& own) {
    // Ranks can only be read against each other in the same step.
    const auto number = stretches.step_numbers.try_emplace(name, own.number).first->second;
    const auto same =
        std::ranges::find(steps, number, [](const StepTime& each) { return each.window.number; });
    const StepWindow& step = same == steps.end() ? own : same->window;
    add(name, step.span, ", step " + std::to_string(step.number));
  };
  if (!steps.empty()) add_step("The step of median length", steps[(steps.size() - 1) / 2].window);
  if (steps.size() > 1) add_step("The longest step", steps.back().window);
  add("The whole profile", time.window, "");
}

std::string trace_page(const Report& report, const Stretches& stretches,
                       const std::vector<std::string>& paths) {
  const auto title = std::ranges::find(report.blocks, Block::Kind::title, &Block::kind);
  const Fields heading = {{"what", "Profile " + names_of(paths)},
                          {"where", title == report.blocks.end() ? "" : title->text},
                          {"when", date_of(paths.front())}};
  // Only the summary has a row for each GPU, which the stacked bars draw.
  const bool has_gpus =
      std::ranges::count(report.rows.columns(), "exposed_wait_us", &Column::name) > 0;
  return to_html(Fields{{"title", heading},
                        {"report", page_blocks(report)},
                        {"swept", Value::List{}},
                        {"runs", Value::List{}},
                        {"gpus", has_gpus ? report.rows : Table()},
                        {"stretches", stretches.drawn}});
}

}  // namespace overlap
