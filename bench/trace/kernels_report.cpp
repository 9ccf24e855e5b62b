#include <fmt/format.h>

#include <algorithm>

#include "bench/trace/report.hpp"
#include "harness/base/estimate_text.hpp"

namespace overlap::inline trace {
namespace {

std::string shortened(std::string text, std::size_t most) {
  if (text.size() <= most) return text;
  std::size_t keep = most - 3;
  while (keep > 0 && (text[keep] & 0xc0) == 0x80) --keep;  // not inside a UTF-8 character
  return text.substr(0, keep) + "...";
}

/// Without the return type and the namespaces, which all kernels of a library share.
std::string short_kernel(std::string name) {
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  if (name.starts_with("void ")) name.erase(0, 5);
  if (const std::size_t at = name.find(kUnnamed); at != name.npos) name.erase(at, kUnnamed.size());
  const std::size_t scope = name.rfind("::", name.find_first_of("<("));
  return shortened(scope == name.npos ? name : name.substr(scope + 2), 36);
}

std::string operator_text(const KernelSlowdown& row) {
  std::string shapes = row.shapes;
  std::erase(shapes, ' ');
  return shortened(trim(row.op + " " + shapes), 56);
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
  row.add_for_people("where", device_name(each.label));
  return row;
}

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
      {"added time", "lost_us", "over all its launches beside NCCL"},
      {"slowdown", "slowdown", "one launch beside NCCL, over one alone"},
      {"alone", "alone_us"},
      {"beside", "overlapped_us"}};
  if (!one_device) headings.push_back({"where", "where"});
  headings.insert(headings.end(), {{"kernel", "kernel"}, {"operator", "operator"}});
  report.heading(heading);
  report.table(table.view(headings).without_empty_columns());
  if (count > most)
    report.item(fmt::format("and {} more; --format csv lists all, with whole names", count - most));
}

std::vector<std::string> kernel_conclusions(const KernelStudy& study) {
  if (!study.has_nccl) return {"There is no NCCL kernel, so nothing ran beside one."};
  if (study.overlapped_us == 0) return {"No compute kernel ran beside NCCL."};
  const auto [slowed, lost_us, judged_us, says_nothing, covers_all] = losses_of(study);
  if (says_nothing) {
    return {fmt::format(
        "This trace cannot show what NCCL slows. That needs {} launches both alone and "
        "beside it with the same recorded shapes, which {} of the overlapped compute has.",
        kLeastRounds, format_percentage(percent(judged_us, study.overlapped_us)))};
  }
  std::vector<std::string> lines;
  if (slowed.empty()) {
    lines.emplace_back("No kernel is measurably slower beside NCCL.");
  } else {
    const KernelSlowdown& worst = *slowed.front();
    lines.push_back(
        fmt::format("Beside NCCL, {} measurably slower, and lost {}: {} of all compute.",
                    counted(slowed.size(), "kernel") + (slowed.size() == 1 ? " was" : " were"),
                    format_time(lost_us), format_percentage(percent(lost_us, study.compute_us))));
    lines.push_back(fmt::format("{} lost most, {}: its kernel takes {} as long.",
                                operator_text(worst), format_time(worst.lost_us),
                                format_times(worst.slowdown)));
  }
  if (!covers_all) {
    lines.push_back(fmt::format(
        "That covers the {} of overlapped compute that can be judged; the rest may lose time too.",
        format_percentage(percent(judged_us, study.overlapped_us))));
  }
  return lines;
}

void add_limits(Notes& notes, const KernelStudy& study) {
  if (study.overlapped_us > 0 && !study.has_shapes) {
    notes.push_back(std::string("The trace has no shapes. Record them with ") +
                    (study.from_nsight ? "torch.autograd.profiler.emit_nvtx(record_shapes=True)."
                                       : "torch.profiler.profile(record_shapes=True)."));
  }
  if (study.without_launch > 0) {
    notes.push_back("Left out, as launched before the profile began: " +
                    counted(study.without_launch, "kernel") + ".");
  }
  if (study.never_alone_us > 0) {
    notes.push_back(
        fmt::format("Of the {} of compute beside NCCL, {} is in kernels that never ran alone, and "
                    "is not listed. "
                    "To measure those, also profile some steps without communication, as under "
                    "DDP's no_sync().",
                    format_time(study.overlapped_us),
                    format_percentage(percent(study.never_alone_us, study.overlapped_us))));
  }
}

}  // namespace

Report kernels_report(const KernelStudy& study, Notes notes) {
  const std::vector<std::string> conclusions = kernel_conclusions(study);
  Report report;
  report.heading("Kernels beside NCCL, against the same kernels alone");
  report.items(conclusions);
  add_section(report, study, Evidence::sound, "By time lost", 15);
  add_section(report, study, Evidence::few_samples, "Too few launches to judge", 5);
  add_section(report, study, Evidence::no_shapes,
              "Without shapes: these may compare different work", 5);

  report.rows = Table::with_columns_of(kernel_row({}));
  for (const KernelSlowdown& each : study.kernels) report.rows.add(kernel_row(each));
  report.fields = {{"conclusions", conclusions}, {"kernels", report.rows}};
  add_limits(notes, study);
  end_with_notes(report, notes);
  return report;
}

}  // namespace overlap::inline trace
