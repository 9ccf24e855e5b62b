#include <fmt/format.h>
#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "bench/trace/analysis/diagnosis.hpp"
#include "bench/trace/reports/conclusions.hpp"
#include "bench/trace/reports/reports.hpp"

namespace overlap {
namespace {

Cell length_of(Ns time) { return Cell::length(to_us(time)); }

void add_arrival(Row& row, const Arrival& arrival) {
  const auto if_matched = [&](auto value) {
    return arrival.collectives > 0 ? static_cast<double>(value) : kNone;
  };
  row.add("collectives", Cell::count(if_matched(arrival.collectives)));
  row.add("arrived_last",
          Cell::count(if_matched(arrival.last))
              .shown_as(arrival.collectives > 0
                            ? fmt::format("{} of {}", arrival.last, arrival.collectives)
                            : ""));
  row.add("waited_us", Cell::length(if_matched(arrival.waited_us)));
  row.add("held_up_us", Cell::length(if_matched(arrival.held_up_us)));
}

/// With the folder where that is all that tells two rows apart, as with torchtitan's iterations.
std::string place_of(const DeviceLabel& label, const std::vector<DeviceTime>& devices) {
  if (devices.size() == 1 && !label.rank && !is_on_cpus(devices))
    return fmt::format("GPU {}", label.id.device);
  const std::string name = device_name(label);
  const auto alike = std::ranges::count(
      devices, name, [](const DeviceTime& each) { return device_name(each.label); });
  const std::filesystem::path file = label.file;
  return alike > 1 ? name + " in " + (file.parent_path().filename() / file.filename()).string()
                   : name;
}

Row device_row(const std::vector<DeviceTime>& devices, const Arrivals& arrivals,
               std::size_t place) {
  const DeviceTime& device = devices[place];
  const DeviceLabel& label = device.label;
  const bool was_compared = !arrivals.devices.empty();
  const Arrival arrival = was_compared ? arrivals.devices[place] : Arrival{};
  Row row;
  row.add_for_people("where", place_of(label, devices));
  row.add("rank", Cell::count(label.rank));
  row.add("device", Cell::count(label.id.device));
  row.add("kernels", Cell::count(device.kernels));
  row.add("nccl_kernels", Cell::count(device.nccl_kernels));
  add_split(row, device.time);
  row.add("steps", device.marked_steps > 0 ? Cell::count(device.marked_steps) : Cell::count(kNone));
  add_arrival(row, arrival);
  add_origin(row, label);
  row.add("comm_kernels", Cell::count(device.comm_kernels));
  row.add("stage_wait_us", Cell::length(arrival.stage_wait_us > 0 ? arrival.stage_wait_us : kNone));
  row.add("exposed_wait_us", Cell::length(was_compared ? arrival.exposed_wait_us : kNone));
  row.add("slow", arrivals.slow && arrivals.slow->device == place ? "yes" : "");
  row.add_for_people("waited_pct",
                     Cell::percentage(percent(arrival.any_wait_us, to_us(device.time.comm))));
  return row;
}

Table losses_table(const Diagnosis& diagnosis) {
  Table table;
  for (const Loss& loss : diagnosis.losses) {
    Row row;
    row.add("cause", name_of(loss.kind));
    row.add("time_us", Cell::length(loss.time_us));
    row.add("pct", Cell::percentage(percent(loss.time_us, diagnosis.mean.span)));
    table.add(std::move(row));
  }
  return table;
}

/// All of a few GPUs. Of many, the slow one and those with most compute, exposed and idle time.
std::set<std::size_t> gpus_that_matter(const std::vector<DeviceTime>& devices,
                                       const Arrivals& arrivals) {
  constexpr std::size_t kFew = 4;
  std::set<std::size_t> places;
  for (std::size_t i = 0; devices.size() <= kFew && i < devices.size(); ++i) places.insert(i);
  if (arrivals.slow) places.insert(arrivals.slow->device);
  const auto add_most = [&](auto figure) {
    const auto most = std::ranges::max_element(
        devices, {}, [&](const DeviceTime& each) { return std::invoke(figure, each.time); });
    places.insert(static_cast<std::size_t>(most - devices.begin()));
  };
  add_most(&TimeSplit::compute);
  add_most(&TimeSplit::pure_comm);
  add_most(&TimeSplit::idle);
  return places;
}

void add_overview(Report& report, const std::vector<DeviceTime>& devices, const Arrivals& arrivals,
                  const Diagnosis& diagnosis) {
  Table table;
  const auto add = [&](std::string where, const MeanGpu& time, double waiting_us) {
    Row row;
    row.add("where", std::move(where));
    row.add("time", Cell::length(time.span));
    row.add("compute", Cell::length(time.compute));
    row.add("exposed", Cell::length(time.exposed));
    row.add("waiting", Cell::length(waiting_us));
    row.add("copies", Cell::length(time.copies).shown_if(diagnosis.mean.copies > 0));
    row.add("idle", Cell::length(time.idle));
    table.add(std::move(row));
  };
  const std::set<std::size_t> places = gpus_that_matter(devices, arrivals);
  for (const std::size_t i : places) {
    add(place_of(devices[i].label, devices), mean_of({devices[i].time}),
        arrivals.devices.empty() ? kNone : arrivals.devices[i].exposed_wait_us);
  }
  if (devices.size() > 1) {
    add(fmt::format("mean of {}", devices.size()), diagnosis.mean,
        diagnosis.lost_to(LossKind::waiting));
  }
  report.table(
      table
          .view({{"where", "where"},
                 {"time", "time"},
                 {"compute", "compute"},
                 {"exposed", "exposed", "communication with no compute beside it"},
                 {"waiting", "waiting", "the exposed time that is spent waiting for other ranks"},
                 {"copies", "copies"},
                 {"idle", "idle"}})
          .without_empty_columns(),
      places.size() == devices.size()
          ? ""
          : fmt::format("Shown: {}the {}s with most compute, exposed and idle time.",
                        arrivals.slow ? "the slow rank, and " : "", unit_name(devices)));
}

void add_every_gpu(Report& report, const Arrivals& arrivals, const Diagnosis& diagnosis) {
  report.heading("Where the time went");
  report.table(
      report.rows
          .view({{"where", "where"},
                 {"time", "span_us"},
                 {"compute only", "pure_compute_us"},
                 {"overlapped", "both_us", "compute and communication at once"},
                 {"exposed", "pure_comm_us", "communication with no compute beside it"},
                 {"copies", "copy_us"},
                 {"idle", "idle_us"},
                 {"overlap", "overlap_pct", "the share of the communication that compute hides"},
                 {"could save", "max_gain_pct", "the most time that perfect overlap would save"}})
          .without_empty_columns());
  std::vector<std::size_t> matched;
  for (std::size_t i = 0; i < arrivals.devices.size(); ++i) {
    if (arrivals.devices[i].collectives > 0 || diagnosis.stage_wait_us > 0) matched.push_back(i);
  }
  if (matched.empty()) return;
  report.heading("Who arrives late");
  report.table(
      report.rows.only_rows(matched)
          .view({{"where", "where"},
                 {"came last", "arrived_last", "the collectives at which it arrived last"},
                 {"held others up", "held_up_us"},
                 {"waited", "waited_us", "the time that it waited for later ranks"},
                 {"waited for stages", "stage_wait_us", "its waiting in sends and receives"},
                 {"of its comm time", "waited_pct"}})
          .without_empty_columns());
}

std::string finding_text(const Headline& finding) {
  return trim(finding.sentence + " " + finding.advice);
}

/// The two largest losses, and any slow rank. The others go into the report's open part.
Answer losses_answer(Report& report, const std::vector<Headline>& findings) {
  Answer answer{findings[0].sentence, findings[0].tone};
  answer.add(findings[0].advice);
  std::vector<std::string> smaller;
  for (std::size_t i = 1; i < findings.size(); ++i) {
    if (i == 1 || findings[i].names_a_rank)
      answer.add(finding_text(findings[i]));
    else
      smaller.push_back(finding_text(findings[i]));
  }
  report.section("Smaller losses", smaller);
  return answer;
}

/// A job is not sent on to tune its communication if that costs next to nothing, or while it mainly
/// waits for a slow rank, which no setting speeds up.
void add_next_step(Report& report, Answer& answer, const Diagnosis& diagnosis,
                   const Headline& first, const TracedJob& job) {
  if (diagnosis.mean.comm == 0) return;
  const std::string text = trim(job.description + " " + job.purpose);
  if (diagnosis.is_worth_tuning() && !first.names_a_rank) {
    answer.add(text, job.command);
  } else if (!text.empty()) {
    report.section(first.names_a_rank ? "The job's settings, for when the slow rank is fixed"
                                      : "The job's settings, which can gain little",
                   {text});
    if (!job.command.empty()) report.code({job.command});
  }
  answer.add(diagnosis.mean.both > 0
                 ? "--collectives lists the messages, and --kernels the compute that they slow."
                 : "--collectives lists the messages.");
}

}  // namespace

std::string trace_title(const std::vector<DeviceTime>& devices) {
  const DeviceTime& first = devices.front();
  const auto alike = [&](auto member) {
    return std::ranges::all_of(
        devices, [&](const DeviceTime& each) { return member(each) == member(first); });
  };
  std::string title = alike([](auto& each) { return each.label.profiler; })
                          ? name_of(first.label.profiler) + " trace"
                          : "Traces";
  title += " of " + counted(devices.size(), unit_name(devices));
  if (!first.label.model.empty() && !is_on_cpus(devices) &&
      alike([](auto& each) { return each.label.model; }))
    title += " (" + first.label.model + ")";
  if (first.marked_steps > 0 && alike([](auto& each) { return each.marked_steps; }))
    title += ", " + counted(first.marked_steps, "step");
  return title;
}

void add_split(Row& row, const TimeSplit& time) {
  row.add("comm_us", length_of(time.comm));
  row.add("compute_us", length_of(time.compute));
  row.add("both_us", length_of(time.both));
  row.add("overlap_pct", Cell::percentage(percent(time.both, time.comm)));
  row.add("span_us", length_of(time.span));
  row.add("pure_compute_us", length_of(time.pure_compute()));
  row.add("pure_comm_us", length_of(time.pure_comm()));
  row.add("copy_us", length_of(time.copies));
  row.add("idle_us", length_of(time.idle()));
  row.add("exposed_comm_pct", Cell::percentage(percent(time.pure_comm(), time.span)));
  row.add("max_gain_us", length_of(time.most_gain()));
  row.add("max_gain_pct", Cell::percentage(percent(time.most_gain(), time.span)));
}

void add_origin(Row& row, const DeviceLabel& label) {
  row.add("pid", process_cell(label));
  row.add("gpu", label.model);
  row.add("source", name_of(label.profiler));
  row.add("file", label.file);
}

Report devices_report(const std::vector<DeviceTime>& devices, const Arrivals& arrivals,
                      const Diagnosis& diagnosis, const TracedJob& job, const Notes& notes) {
  Report report;
  for (std::size_t i = 0; i < devices.size(); ++i)
    report.rows.add(device_row(devices, arrivals, i));
  const std::vector<Headline> findings = findings_of(devices, arrivals, diagnosis);
  const std::string overlap = overlap_line(devices, diagnosis);
  const std::string waiting = waiting_line(arrivals, diagnosis);
  const std::string slowed = slowed_kernels_line(diagnosis);
  std::vector<std::string> conclusions;
  std::ranges::transform(findings, std::back_inserter(conclusions), finding_text);
  conclusions.push_back(trim(overlap + " " + waiting));
  if (!slowed.empty()) conclusions.push_back(slowed);
  std::ranges::move(uncounted_lines(devices), std::back_inserter(conclusions));
  report.fields = {{"conclusions", conclusions},
                   {"losses", losses_table(diagnosis)},
                   {"job", job.description},
                   {"command", job.command},
                   {"devices", report.rows}};

  report.title(trace_title(devices));
  add_overview(report, devices, arrivals, diagnosis);
  report.item(overlap);
  report.begin(Part::details);
  if (!waiting.empty()) report.item(waiting);
  Answer answer = losses_answer(report, findings);
  answer.add(slowed);
  add_next_step(report, answer, diagnosis, findings.front(), job);
  add_every_gpu(report, arrivals, diagnosis);
  add_steps(report, devices);
  add_counted(report, devices);
  end_with(report, answer, notes);
  return report;
}

}  // namespace overlap
