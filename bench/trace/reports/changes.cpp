#include <fmt/format.h>
#include <algorithm>

#include "bench/trace/analysis/collective_times.hpp"
#include "bench/trace/analysis/device_time.hpp"
#include "bench/trace/analysis/diagnosis.hpp"
#include "bench/trace/events/kernel_names.hpp"
#include "bench/trace/reports/reports.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

/// One figure of two profiles, on the average GPU.
struct Change {
  std::string name;
  double base_us = 0, new_us = 0;
  double base_count = kNone, new_count = kNone;
  std::string words = {};  // its name in a sentence

  double difference_us() const { return new_us - base_us; }
};

struct Changes {
  bool per_step = false;  // both mark steps; otherwise each figure is a whole profile's
  Change span, compute, comm, exposed, copies, idle;
  std::vector<double> base_steps_us, new_steps_us;
  std::vector<Change> collectives, kernels;  // the largest change first
};

using Devices = std::vector<DeviceTime>;

struct Amount {
  double count = 0;
  double time_us = 0;
  std::string words;
};

using Amounts = std::map<std::string, Amount>;

/// The last step lacks the pause before the next, so it counts only where it is all there is.
std::vector<StepTime> whole_steps(const DeviceTime& device) {
  std::vector<StepTime> steps = device.steps;
  std::erase_if(steps, [](const StepTime& step) { return !step.window.reaches_next; });
  return steps.empty() ? device.steps : steps;
}

MeanGpu mean_time(const Devices& devices, bool per_step) {
  std::vector<TimeSplit> times;
  for (const DeviceTime& device : devices) {
    if (per_step) {
      std::ranges::transform(whole_steps(device), std::back_inserter(times), &StepTime::time);
    } else {
      times.push_back(device.time);
    }
  }
  return mean_of(times);
}

/// One for each step, since the GPUs of a job are no independent samples.
std::vector<double> step_times_us(const Devices& devices) {
  std::map<std::int64_t, std::vector<double>> steps;
  for (const DeviceTime& device : devices) {
    for (const StepTime& step : whole_steps(device))
      steps[step.window.number].push_back(to_us(step.time.span));
  }
  std::vector<double> times;
  for (const auto& [number, on_each_gpu] : steps) times.push_back(mean(on_each_gpu));
  return times;
}

Amounts collective_amounts(const Devices& devices, bool per_step) {
  Amounts amounts;
  for (const CollectiveTime& each : collective_times(devices)) {
    const CallTotals& totals = per_step ? each.per_step : each.all;
    const double weight = static_cast<double>(each.gpus) / static_cast<double>(devices.size());
    Amount& amount = amounts[message_text(each.message)];
    amount = {amount.count + weight * totals.count, amount.time_us + weight * totals.time_us,
              message_words(each.message)};
  }
  return amounts;
}

Amounts kernel_amounts(const Devices& devices, bool per_step) {
  Amounts amounts;
  for (const DeviceTime& device : devices) {
    const auto parts = static_cast<double>(devices.size() * (per_step ? device.steps.size() : 1));
    for (const auto& [key, use] : device.uses) {
      if (key.second) continue;
      const Tally& tally = per_step ? use.in_steps : use.all;
      Amount& amount = amounts[key.first];
      amount = {amount.count + static_cast<double>(tally.count) / parts,
                amount.time_us + to_us(tally.time) / parts, short_kernel(key.first)};
    }
  }
  return amounts;
}

std::vector<Change> paired(Amounts base, Amounts now) {
  for (const auto& [name, amount] : now) base.try_emplace(name, Amount{.words = amount.words});
  std::vector<Change> changes;
  for (const auto& [name, before] : base) {
    const Amount& after = now[name];
    if (before.count + after.count > 0)
      changes.push_back(
          {name, before.time_us, after.time_us, before.count, after.count, before.words});
  }
  sort_by(changes, [](const Change& each) { return -std::abs(each.difference_us()); });
  return changes;
}

Changes changes_between(const Devices& base, const Devices& now) {
  const auto lacks_steps = [](const DeviceTime& device) { return device.steps.empty(); };
  const bool per_step =
      std::ranges::none_of(base, lacks_steps) && std::ranges::none_of(now, lacks_steps);
  const MeanGpu before = mean_time(base, per_step);
  const MeanGpu after = mean_time(now, per_step);
  return {
      .per_step = per_step,
      .span = {per_step ? "step" : "span", before.span, after.span},
      .compute = {"compute", before.compute, after.compute, kNone, kNone, "compute"},
      .comm = {"all comm", before.comm, after.comm},
      .exposed = {"exposed comm", before.exposed, after.exposed, kNone, kNone,
                  "exposed communication"},
      .copies = {"copies", before.copies, after.copies, kNone, kNone, "memory copies"},
      .idle = {"idle", before.idle, after.idle, kNone, kNone, "idle time"},
      .base_steps_us = step_times_us(base),
      .new_steps_us = step_times_us(now),
      .collectives = paired(collective_amounts(base, per_step), collective_amounts(now, per_step)),
      .kernels = paired(kernel_amounts(base, per_step), kernel_amounts(now, per_step))};
}

std::string signed_time(double time_us) {
  if (std::abs(time_us) < 0.0005) return "0";
  return (time_us > 0 ? "+" : "-") + format_time(std::abs(time_us));
}

Row change_row(const char* part, const Change& change, bool per_step) {
  const auto count = [](double value) {
    return Cell::number(std::round(100 * value) / 100, Cell::kShortest);
  };
  const double change_pct = percent(change.difference_us(), change.base_us);
  Row row;
  row.add("part", part);
  row.add("name", Cell(change.name).shown_as(short_kernel(change.name)));
  row.add("per", per_step ? "step" : "profile");
  row.add("base_us", Cell::length(change.base_us));
  row.add("new_us", Cell::length(change.new_us));
  row.add("change_us",
          Cell::length(change.difference_us()).shown_as(signed_time(change.difference_us())));
  row.add("change_pct",
          Cell::percentage(change_pct)
              .shown_as(applies(change_pct) ? fmt::format("{:+.1f}%", change_pct) : ""));
  row.add("base_count", count(change.base_count));
  row.add("new_count", count(change.new_count));
  row.add_for_people("counts", applies(change.base_count)
                                   ? count(change.base_count).for_people() + " to " +
                                         count(change.new_count).for_people()
                                   : "");
  return row;
}

/// The first part follows the report's title, and so has no heading.
void add_part(Report& report, const char* part, const std::string& heading,
              const std::vector<Change>& changes, bool per_step) {
  constexpr std::size_t kMostShown = 8;
  if (changes.empty()) return;
  Table shown;
  for (const Change& change : changes) {
    const Row row = change_row(part, change, per_step);
    report.rows.add(row);
    if (shown.rows().size() < kMostShown) shown.add(row);
  }
  if (!heading.empty()) report.heading(heading);
  report.table(shown
                   .view({{part, "name"},
                          {"before", "base_us"},
                          {"now", "new_us"},
                          {"change", "change_us"},
                          {"calls", "counts"}})
                   .without_empty_columns());
  if (changes.size() > kMostShown)
    report.item(fmt::format("and {} more; --format csv lists all", changes.size() - kMostShown));
}

/// How far single steps bear a difference out.
void add_spread(Answer& answer, const Changes& changes) {
  constexpr std::size_t kLeastSteps = 3;
  const std::size_t steps = std::min(changes.base_steps_us.size(), changes.new_steps_us.size());
  if (steps < kLeastSteps) {
    answer.tone = Tone::unsure;
    answer.add(steps == 1 ? "One profile has at most one whole step, and a last step lacks the "
                            "idle time after it. Record more steps."
                          : "With so few steps, the difference may be noise.");
    return;
  }
  const auto [base_least, base_most] = std::ranges::minmax(changes.base_steps_us);
  const auto [new_least, new_most] = std::ranges::minmax(changes.new_steps_us);
  const bool apart = new_least > base_most || new_most < base_least;
  if (!apart) answer.tone = Tone::unsure;
  answer.add(fmt::format("Single steps took {} to {} before, and {} to {} now{}.",
                         format_time(base_least), format_time(base_most), format_time(new_least),
                         format_time(new_most), apart ? "" : ", so the difference may be noise"));
}

void add_cause(Answer& answer, const Changes& changes) {
  const Change* const cause = std::ranges::max(
      {&changes.compute, &changes.exposed, &changes.copies, &changes.idle}, {},
      [&](const Change* each) { return each->difference_us() * changes.span.difference_us(); });
  std::string text = fmt::format("The largest part of the difference is {}: {}.", cause->words,
                                 signed_time(cause->difference_us()));
  const auto add_largest = [&](const char* what, const std::vector<Change>& parts) {
    if (parts.empty() || parts[0].difference_us() * cause->difference_us() <= 0) return;
    text += fmt::format(" The {} whose time changed most is {}: {}.", what, parts[0].words,
                        signed_time(parts[0].difference_us()));
  };
  if (cause == &changes.compute) add_largest("kernel", changes.kernels);
  if (cause == &changes.exposed) add_largest("collective", changes.collectives);
  answer.add(text);
}

Answer changes_answer(const Changes& changes) {
  const Change& span = changes.span;
  const double change_pct = percent(span.difference_us(), span.base_us);
  const bool differs = std::abs(change_pct) >= 100 * kLeastChange;
  Answer answer{fmt::format("{} is {} the baseline's: {}, against {}.",
                            changes.per_step ? "The step" : "The profile",
                            differs ? fmt::format("{:.1f}% {} than", std::abs(change_pct),
                                                  change_pct > 0 ? "longer" : "shorter")
                                    : "within 2% of",
                            format_time(span.new_us), format_time(span.base_us)),
                differs && change_pct > 0 ? Tone::act : Tone::fine};
  if (!changes.per_step) {
    answer.tone = Tone::unsure;
    answer.add(
        "A profile marks no steps, so the times compare only if the two hold the same work.");
  } else if (differs) {
    add_spread(answer, changes);
  }
  if (differs) add_cause(answer, changes);
  const auto exposed = [&](double Change::* side) {
    return format_percentage(percent(changes.exposed.*side, span.*side));
  };
  const auto overlap = [&](double Change::* side) {
    return changes.comm.*side > 0
               ? format_percentage(100 - percent(changes.exposed.*side, changes.comm.*side))
               : "none";
  };
  if (changes.comm.base_us + changes.comm.new_us > 0) {
    answer.add(
        fmt::format("Exposed communication went from {} to {} of the time, and the share of "
                    "communication that compute hides from {} to {}.",
                    exposed(&Change::base_us), exposed(&Change::new_us), overlap(&Change::base_us),
                    overlap(&Change::new_us)));
  }
  return answer;
}

/// Empty unless the ranks of both were compared.
std::string change_in_waiting(const Devices& base, const Devices& now) {
  const Arrivals arrivals = find_arrivals(now);
  const Diagnosis before = diagnose(base, find_arrivals(base));
  const Diagnosis after = diagnose(now, arrivals);
  const double old_pct = percent(before.lost_to(LossKind::waiting), before.mean.span);
  const double new_pct = percent(after.lost_to(LossKind::waiting), after.mean.span);
  if (!applies(old_pct + new_pct)) return "";
  return fmt::format(
      "Waiting for other ranks went from {} to {} of the time.{}", format_percentage(old_pct),
      format_percentage(new_pct),
      arrivals.slow ? " Look first at " + device_name(now[arrivals.slow->device].label) + "." : "");
}

bool has_sizes(const Devices& devices) {
  return std::ranges::any_of(devices[0].calls, [](const TracedCollective& call) {
    return call.message.bytes.has_value();
  });
}

std::string job_text(const DeviceTime& device) {
  if (device.world_size == 0) return device.label.model;
  return counted(static_cast<std::size_t>(device.world_size), "rank") +
         (device.label.model.empty() ? "" : " on " + device.label.model);
}

}  // namespace

Report changes_report(const std::vector<DeviceTime>& base, const std::vector<DeviceTime>& now,
                      Notes notes) {
  const Changes changes = changes_between(base, now);
  Answer answer = changes_answer(changes);
  answer.add(change_in_waiting(base, now));
  if (!base[0].calls.empty() && !now[0].calls.empty() && has_sizes(base) != has_sizes(now))
    notes.emplace_back(
        "Only one of the profiles has its messages' sizes, so their collectives cannot be paired.");
  Report report;
  report.title(trace_title(now) + ", against the baseline");
  add_part(
      report, "time", "",
      {changes.span, changes.compute, changes.exposed, changes.copies, changes.idle, changes.comm},
      changes.per_step);
  report.item(fmt::format(
      "Times are those of {}{}.", changes.per_step ? "the mean step" : "the whole profile",
      base.size() + now.size() > 2 ? fmt::format(", on the average {}", unit_name(now)) : ""));
  report.begin(Part::details);
  add_part(report, "collective", "Collectives", changes.collectives, changes.per_step);
  add_part(report, "kernel", "Compute kernels that changed most", changes.kernels,
           changes.per_step);
  report.fields = {{"conclusions", answer.sentences()}, {"changes", report.rows}};
  add_counted(report, now);
  const std::string before = job_text(base[0]);
  if (const std::string after = job_text(now[0]);
      before != after && !before.empty() && !after.empty())
    notes.push_back(fmt::format("The jobs differ: {} in the baseline, and {} now.", before, after));
  end_with(report, answer, notes);
  return report;
}

}  // namespace overlap
