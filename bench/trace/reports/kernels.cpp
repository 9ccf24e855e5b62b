#include <fmt/format.h>
#include <algorithm>
#include <set>

#include "bench/trace/analysis/collective_times.hpp"
#include "bench/trace/analysis/kernel_slowdown.hpp"
#include "bench/trace/events/kernel_names.hpp"
#include "bench/trace/reports/reports.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

/// The `explain` command that sets the kernel beside the collective that it met. Empty where we
/// have no kernel like it.
std::string reproducing_command(const KernelSlowdown& row) {
  if (!row.replica) return "";
  return "overlap-bench explain --compute " + row.replica->kernel.text +
         message_flags(row.beside.message);
}

std::string operator_text(const KernelSlowdown& row) {
  constexpr std::size_t kMostLetters = 44;
  std::string shapes = row.shapes;
  std::erase(shapes, ' ');
  return shortened(trim(row.op + " " + shapes), kMostLetters);
}

/// What that command runs, and where it departs from the job.
std::string reproduction_text(const KernelSlowdown& row) {
  const TracedMessage& message = row.beside.message;
  std::string text = operator_text(row) + " ran mostly beside the " + message_words(message);
  if (row.beside.blocks > 0)
    text += " (" + counted(static_cast<std::size_t>(row.beside.blocks), "block") + ")";
  if (!row.replica) return text + ". No built-in kernel is like it, so there is no command to run.";
  std::vector<std::string> differences;
  if (!row.replica->difference.empty()) differences.push_back(row.replica->difference);
  if (!runnable_kind(message))
    differences.emplace_back("an all-reduce stands in for that collective");
  if (!message.bytes)
    differences.emplace_back("the profile lacks the message's size, so add your --size");
  if (!row.beside.is_nccl) differences.emplace_back("NCCL stands in for the job's library");
  return text + ". To find the cause, run this on the job's GPUs" +
         (differences.empty() ? ":" : " (not exact: " + join(differences, "; ") + "):");
}

Cell launches_cell(const Estimate& time) {
  return Cell::time(time).shown_as(
      fmt::format("{} x {}", time.count, Cell::length(time.median).for_people()));
}

Row kernel_row(const KernelSlowdown& each) {
  const Verdict verdict = each.verdict() == Verdict::none ? Verdict::inconclusive : each.verdict();
  Row row;
  row.add("kernel", Cell(each.kernel).shown_as(short_kernel(each.kernel)));
  row.add("alone_count", Cell::count(each.alone_us.count));
  row.add("overlapped_count", Cell::count(each.overlapped_us.count));
  row.add("slowdown", Cell::ratio(each.slowdown, 3).shown_as(format_times(each.slowdown)));
  row.add("shapes_matched", Cell::truth(each.evidence != Evidence::no_shapes));
  row.add("slowdown_lo", Cell::number(each.slowdown.lo, 3));
  row.add("slowdown_hi", Cell::number(each.slowdown.hi, 3));
  row.add("verdict", verdict_word(verdict, "slower", "faster"));
  row.add("evidence", name_of(each.evidence));
  row.add("lost_us", Cell::length(each.lost_us));
  row.add("alone_us", launches_cell(each.alone_us));
  row.add("overlapped_us", launches_cell(each.overlapped_us));
  row.add("operator", Cell(each.op).shown_as(operator_text(each)));
  row.add("input_dims", each.shapes);
  row.add("grid_block", each.geometry);
  row.add("rank", Cell::count(each.label.rank));
  row.add("device", Cell::count(each.label.id.device));
  row.add("pid", process_cell(each.label));
  row.add("file", each.label.file);
  row.add("alone_from", each.alone_from_baseline ? "baseline" : "trace");
  row.add("collective", each.beside.message.kind);
  row.add("collective_bytes", Cell::count(each.beside.message.bytes));
  row.add("command", reproducing_command(each));
  row.add_for_people("where", device_name(each.label));
  return row;
}

constexpr Heading kAddedTime = {"added time", "lost_us", "the sum over all its overlapped calls"};
constexpr Heading kSlowdown = {"slowdown", "slowdown", "how many times as long it takes as alone"};

void add_section(Report& report, const KernelStudy& study, Evidence evidence, const char* heading,
                 std::size_t most) {
  Table table;
  std::size_t count = 0;
  for (const KernelSlowdown& each : study.kernels) {
    if (each.evidence == evidence && ++count <= most) table.add(kernel_row(each));
  }
  if (count == 0) return;

  const DeviceLabel& first = study.kernels.front().label;
  const bool one_device = std::ranges::all_of(study.kernels, [&](const KernelSlowdown& each) {
    return each.label.file == first.file && each.label.id == first.id;
  });
  std::vector<Heading> headings = {
      kAddedTime, kSlowdown, {"alone", "alone_us"}, {"overlapped", "overlapped_us"}};
  if (!one_device) headings.push_back({"where", "where"});
  headings.insert(headings.end(), {{"kernel", "kernel"}, {"operator", "operator"}});
  report.heading(heading);
  report.table(table.view(headings).without_empty_columns());
  if (count > most)
    report.item(fmt::format("and {} more; --format csv lists all, with whole names", count - most));
}

using Kernels = std::vector<const KernelSlowdown*>;

/// A trace suggests, and a controlled run confirms: so also for slowdowns on too few calls.
bool is_suspect(const KernelSlowdown& row) {
  constexpr double kWorthConfirming = 1.1;
  return row.evidence == Evidence::few_samples && row.slowdown.median >= kWorthConfirming;
}

/// The slowed kernels and then the suspects, each on the GPU where it lost most.
Kernels kernels_that_matter(const KernelStudy& study) {
  constexpr std::size_t kMostShown = 5;
  Kernels chosen;
  std::set<std::array<std::string, 3>> seen;
  for (const KernelSlowdown& row : study.kernels) {
    if (chosen.size() < kMostShown && (row.verdict() == Verdict::above || is_suspect(row)) &&
        seen.insert({row.kernel, row.op, row.shapes}).second)
      chosen.push_back(&row);
  }
  return chosen;
}

void add_overview(Report& report, const Kernels& kernels, std::size_t gpus) {
  if (kernels.empty()) return;
  Table table;
  for (const KernelSlowdown* const each : kernels) {
    Row row;
    row.add("operator", operator_text(*each));
    row.add("lost_us", Cell::length(each->lost_us));
    row.add("slowdown", Cell::ratio(each->slowdown)
                            .shown_as(is_suspect(*each) ? fmt::format("{:.2f}x (few calls)",
                                                                      each->slowdown.median)
                                                        : format_times(each->slowdown)));
    table.add(std::move(row));
  }
  report.table(table.view({{"operator", "operator"}, kAddedTime, kSlowdown}),
               gpus > 1 ? "Each row is from the rank where that kernel lost most." : "");
}

Answer kernels_answer(const KernelStudy& study, const std::vector<DeviceTime>& devices) {
  const std::string comm = comm_name(devices);
  if (std::ranges::all_of(devices, [](const DeviceTime& device) { return device.calls.empty(); }))
    return {"There is no NCCL kernel or other known communication, so nothing ran beside any."};
  if (study.overlapped_us == 0) return {"No compute kernel ran beside " + comm + "."};
  const auto [slowed, lost_us, judged_us, says_nothing, covers_all] = losses_of(study);
  const std::string judged = format_percentage(percent(judged_us, study.overlapped_us));
  if (says_nothing) {
    return {fmt::format("This trace cannot show what {} slows.", comm),
            Tone::unsure,
            {{fmt::format("To be judged, a kernel needs {0} calls alone and {0} beside {1}, with "
                          "the same recorded shapes. Only {2} of the overlapped compute has them.",
                          kLeastRounds, comm, judged)}}};
  }
  Answer answer{"No kernel is measurably slower beside " + comm + "."};
  if (!slowed.empty()) {
    const KernelSlowdown& worst = *slowed.front();
    answer = {fmt::format("{} slows {}, which adds {}, or {} of all compute time.",
                          comm == "communication" ? "Communication" : comm,
                          counted(slowed.size(), "kernel"), format_time(lost_us),
                          format_percentage(percent(lost_us, study.compute_us))),
              lost_us >= kLeastChange * study.compute_us ? Tone::act : Tone::fine};
    answer.add(fmt::format("{} loses most, {}: it takes {} as long as alone.", operator_text(worst),
                           format_time(worst.lost_us), format_times(worst.slowdown)));
  }
  if (!covers_all) {
    answer.add(fmt::format(
        "Only {} of the overlapped compute could be judged; the rest may lose time too.", judged));
  }
  return answer;
}

void add_commands(Answer& answer, const Kernels& shown) {
  constexpr std::size_t kMostCommands = 2;
  std::set<std::string> given;
  for (const KernelSlowdown* const row : shown) {
    const std::string command = reproducing_command(*row);
    if (given.size() < kMostCommands && given.insert(command.empty() ? row->op : command).second)
      answer.add(reproduction_text(*row), command);
  }
}

const char* how_to_record_shapes(Profiler profiler) {
  if (profiler == Profiler::xla) return "XLA's profiler does not record them.";
  return profiler == Profiler::nsight
             ? "Record them with torch.autograd.profiler.emit_nvtx(record_shapes=True), and give "
               "the SQLite export."
             : "Record them with torch.profiler.profile(record_shapes=True).";
}

void add_baseline_limits(Notes& notes, const KernelStudy& study) {
  constexpr double kMostDrift = 0.05;
  const auto taken = std::ranges::count_if(study.kernels, &KernelSlowdown::alone_from_baseline);
  notes.push_back(taken > 0
                      ? fmt::format("The baseline gives the times alone of {} of the {} listed.",
                                    taken, counted(study.kernels.size(), "kernel"))
                      : "The baseline gives no times alone. It needs the same kernels with the "
                        "same recorded shapes.");
  if (const double drift = study.alone_here_us / study.alone_there_us;
      applies(drift) && std::abs(drift - 1) > kMostDrift) {
    notes.push_back(
        fmt::format("Kernels that ran alone in both take {:.2f}x as long here as in the baseline, "
                    "as with other clocks. The slowdowns include that.",
                    drift));
  }
}

void add_limits(Notes& notes, const KernelStudy& study, Profiler profiler) {
  if (study.overlapped_us > 0 && !study.has_shapes)
    notes.push_back(std::string("The trace has no shapes. ") + how_to_record_shapes(profiler));
  if (study.baseline) add_baseline_limits(notes, study);
  if (study.without_launch > 0) {
    notes.push_back("Left out, since the host queued them before the profile began: " +
                    counted(study.without_launch, "kernel") + ".");
  }
  if (study.never_alone_us > 0) {
    notes.push_back(
        fmt::format("Of the {} of overlapped compute, {} is in kernels that never ran alone, and "
                    "is not listed. "
                    "To measure those, give --baseline a profile of one GPU, or of steps under "
                    "DDP's no_sync().",
                    format_time(study.overlapped_us),
                    format_percentage(percent(study.never_alone_us, study.overlapped_us))));
  }
}

}  // namespace

Report kernels_report(const KernelStudy& study, const std::vector<DeviceTime>& devices,
                      Notes notes) {
  Answer answer = kernels_answer(study, devices);
  Report report;
  report.rows = Table::with_columns_of(kernel_row({}));
  for (const KernelSlowdown& each : study.kernels) report.rows.add(kernel_row(each));
  report.fields = {{"conclusions", answer.sentences()}, {"kernels", report.rows}};

  const Kernels shown = kernels_that_matter(study);
  report.title(trace_title(devices));
  add_overview(report, shown, devices.size());
  add_commands(answer, shown);
  report.begin(Part::details);
  add_section(report, study, Evidence::sound, "Kernels by time lost", 15);
  add_section(report, study, Evidence::few_samples, "Too few calls to judge", 5);
  add_section(report, study, Evidence::no_shapes,
              "Without shapes: these may compare different work", 5);
  add_counted(report, devices);
  add_limits(notes, study, devices.front().label.profiler);
  end_with(report, answer, notes);
  return report;
}

}  // namespace overlap
