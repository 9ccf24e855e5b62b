#include <fmt/format.h>
#include <algorithm>
#include "bench/trace/analysis/collective_times.hpp"
#include "bench/trace/events/kernel_names.hpp"
#include "bench/trace/reports/reports.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

/// A mean over GPUs or steps, which is usually whole.
Cell mean_count(double count) {
  return Cell::number(std::round(100 * count) / 100, Cell::kShortest);
}

Row collective_row(const CollectiveTime& each) {
  const TracedMessage& message = each.message;
  Row row;
  row.add("collective", message.kind.empty() ? "unknown" : message.kind);
  const std::string size =
      message.is_uneven ? rounded_bytes(each.least_bytes) + "-" + rounded_bytes(each.most_bytes)
                        : rounded_bytes(each.most_bytes);
  row.add("bytes", Cell::count(message.bytes).shown_as(message.bytes ? size : ""));
  row.add("count", mean_count(each.all.count));
  row.add("blocks", each.blocks > 0 ? Cell::count(each.blocks) : Cell::count(kNone));
  row.add("time_us", Cell::length(each.all.time_us));
  row.add("exposed_us", Cell::length(each.all.exposed_us));
  row.add("busbw_gb_per_s",
          Cell::number(each.busbw_gb_per_s(), 3).shown_as(format_number(each.busbw_gb_per_s(), 2)));
  row.add("median_us", Cell::length(each.median_us));
  row.add("count_per_step", mean_count(each.per_step.count));
  row.add("time_per_step_us", Cell::length(each.per_step.time_us));
  row.add("exposed_per_step_us", Cell::length(each.per_step.exposed_us));
  row.add("dtype", message.dtype ? name_of(*message.dtype) : "");
  row.add("ranks", message.ranks > 0 ? Cell::count(message.ranks) : Cell::count(kNone));
  row.add("gpus", Cell::count(each.gpus));
  row.add("least_bytes", message.bytes ? Cell::count(each.least_bytes) : Cell::count(kNone));
  row.add("most_bytes", message.bytes ? Cell::count(each.most_bytes) : Cell::count(kNone));
  return row;
}

Answer collectives_answer(const std::vector<CollectiveTime>& times) {
  if (times.empty()) return {"There is no NCCL kernel or other known communication."};
  double exposed_us = 0;
  for (const CollectiveTime& each : times)
    exposed_us += each.all.exposed_us * static_cast<double>(each.gpus);
  if (exposed_us == 0) return {"Compute hides every collective."};
  const CollectiveTime& worst = times.front();
  return {fmt::format("The {} is the most exposed: {} in all, or {} of the exposed communication.",
                      message_words(worst.message), format_time(worst.all.exposed_us),
                      format_percentage(percent(
                          worst.all.exposed_us * static_cast<double>(worst.gpus), exposed_us))),
          Tone::act};
}

void add_run_alone(Answer& answer, const TracedMessage& message, Profiler profiler) {
  constexpr Bytes kLeastBytes = kKiB;  // below which the link's speed does not matter
  // A send's group is the whole pipeline, which is not what `run` would send among.
  if (!runnable_kind(message) || message.kind == "send-recv" || message.ranks < 2 ||
      message.bytes.value_or(0) < kLeastBytes)
    return;
  answer.add(fmt::format("To see how fast that {} is with no compute and no late rank, {}:",
                         message.kind, place_words(profiler, message.ranks, "run")),
             "overlap-bench run --compute none" + message_flags(message) +
                 place_flags(profiler, message.ranks));
}

void add_most_exposed(Report& report, const std::vector<DeviceTime>& devices) {
  constexpr std::size_t kMostShown = 6;
  const std::size_t count = report.rows.rows().size();
  if (count == 0) return;
  report.table(top_of(report.rows, kMostShown)
                   .view({{"collective", "collective"},
                          {"size", "bytes"},
                          {"calls", "count"},
                          {"time", "time_us"},
                          {"exposed", "exposed_us", "the time with no compute beside it"},
                          {"median", "median_us", "one call, on the rank that waits least"},
                          {"busbw", "busbw_gb_per_s", "that call's GB/s, as in nccl-tests"}})
                   .without_empty_columns(),
               devices.size() > 1 ? fmt::format("Times are those of the average {} that ran them.",
                                                unit_name(devices))
                                  : "");
  if (count > kMostShown)
    report.item(fmt::format("These are the {} most exposed of {}.", kMostShown, count));
}

void add_every_collective(Report& report) {
  constexpr std::size_t kMostShown = 25;
  const std::size_t count = report.rows.rows().size();
  if (count == 0) return;
  report.heading("Each kind and size of collective");
  report.table(top_of(report.rows, kMostShown)
                   .view({{"collective", "collective"},
                          {"size", "bytes"},
                          {"calls", "count"},
                          {"calls a step", "count_per_step"},
                          {"blocks", "blocks"},
                          {"time", "time_us"},
                          {"exposed", "exposed_us"},
                          {"median", "median_us"},
                          {"busbw", "busbw_gb_per_s"}})
                   .without_empty_columns());
  if (count > kMostShown)
    report.item(fmt::format("and {} more; --format csv lists all", count - kMostShown));
}

void add_collective_limits(Notes& notes, const std::vector<CollectiveTime>& times) {
  if (std::ranges::any_of(times, [](const CollectiveTime& each) { return !each.message.bytes; })) {
    notes.emplace_back(
        "Some sizes are not in the profile. The PyTorch profiler records those of NCCL's "
        "collectives outside CUDA graphs; older versions need record_shapes=True.");
  }
  if (std::ranges::any_of(times,
                          [](const CollectiveTime& each) { return each.message.ranks_assumed; }))
    notes.emplace_back(
        "The profile does not give the process groups, so each is taken to be the whole job.");
  if (!times.empty())
    notes.emplace_back(
        "A collective's time includes waiting for other ranks, so the link may be faster than its "
        "bus bandwidth here.");
}

struct CountedName {
  std::string name;
  CommSign sign;
  std::size_t count = 0;
  double time_us = 0;
};

/// Over all GPUs, the longest first.
std::vector<CountedName> counted_names(const std::vector<DeviceTime>& devices) {
  std::map<std::string, CountedName> names;
  for (const DeviceTime& device : devices) {
    for (const auto& [key, use] : device.uses) {
      if (!key.second) continue;
      const std::string name = function_name(key.first);
      CountedName& sum = names.try_emplace(name, name, use.sign).first->second;
      sum.count += use.all.count;
      sum.time_us += to_us(use.all.time);
    }
  }
  std::vector<CountedName> sorted;
  for (const auto& [name, sum] : names) sorted.push_back(sum);
  sort_by(sorted, [](const CountedName& each) { return -each.time_us; });
  return sorted;
}

}  // namespace

void add_counted(Report& report, const std::vector<DeviceTime>& devices) {
  constexpr std::size_t kMostShown = 10;
  const std::vector<CountedName> names = counted_names(devices);
  Table all;
  Table shown;
  std::vector<std::string> listed;
  for (const CountedName& each : names) {
    Row row;
    row.add("kernel", Cell(each.name).shown_as(shortened(each.name, 48)));
    row.add("count", Cell::count(each.count));
    row.add("time_us", Cell::length(each.time_us));
    row.add("told_by", name_of(each.sign));
    all.add(row);
    if (listed.size() == kMostShown) continue;
    shown.add(row);
    listed.push_back(each.name);
  }
  report.add_fields({{"counted_as_communication", all}});
  if (names.empty()) return;
  report.heading(devices.size() > 1
                     ? fmt::format("Counted as communication, on all {}s", unit_name(devices))
                     : "Counted as communication");
  report.table(shown.view({{"kernel", "kernel"},
                           {"count", "count"},
                           {"time", "time_us"},
                           {"recognised by", "told_by"}}));
  if (names.size() > kMostShown) {
    listed.push_back(fmt::format("{} more, which --format json lists", names.size() - kMostShown));
    report.item("and " + listed.back());
  }
  if (comm_name(devices) != "NCCL")
    report.asides.push_back("Counted as communication: " + all_of_text(listed) + ".");
}

Report collectives_report(const std::vector<DeviceTime>& devices, Notes notes) {
  const std::vector<CollectiveTime> times = collective_times(devices);
  Answer answer = collectives_answer(times);
  Report report;
  report.rows = Table::with_columns_of(collective_row({}));
  for (const CollectiveTime& each : times) report.rows.add(collective_row(each));
  report.fields = {{"conclusions", answer.sentences()}, {"collectives", report.rows}};
  if (answer.tone == Tone::act)
    add_run_alone(answer, times.front().message, devices.front().label.profiler);

  report.title(trace_title(devices));
  add_most_exposed(report, devices);
  report.begin(Part::details);
  add_every_collective(report);
  add_steps(report, devices);
  add_counted(report, devices);
  add_collective_limits(notes, times);
  end_with(report, answer, notes);
  return report;
}

}  // namespace overlap
