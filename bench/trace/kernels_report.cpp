#include <nlohmann/json.hpp>

#include "bench/trace/cells.hpp"
#include "bench/trace/report.hpp"
#include "harness/output/text_table.hpp"

namespace overlap::inline trace {
namespace {

std::string verdict_cell(const KernelSlowdown& row) {
  switch (row.verdict()) {
    case Verdict::above: return "slower";
    case Verdict::below: return "faster";
    case Verdict::tied: return "tied";
    default: return "inconclusive";
  }
}

Table data_table(const KernelStudy& study) {
  Table table{{{"kernel"},
               {"alone_count", true},
               {"overlapped_count", true},
               {"slowdown", true},
               {"shapes_matched", true},
               {"slowdown_lo", true},
               {"slowdown_hi", true},
               {"verdict"},
               {"evidence"},
               {"lost_us", true},
               {"alone_us", true},
               {"overlapped_us", true},
               {"operator"},
               {"input_dims"},
               {"grid_block"},
               {"rank", true},
               {"device", true},
               {"pid", true},
               {"file"}},
              {}};
  for (const KernelSlowdown& row : study.kernels) {
    table.rows.push_back(
        {row.kernel, std::to_string(row.alone_us.count), std::to_string(row.overlapped_us.count),
         decimal_cell(row.slowdown.median), row.evidence == Evidence::no_shapes ? "false" : "true",
         decimal_cell(row.slowdown.lo), decimal_cell(row.slowdown.hi), verdict_cell(row),
         name_of(row.evidence), decimal_cell(row.lost_us), decimal_cell(row.alone_us.median),
         decimal_cell(row.overlapped_us.median), row.op, row.shapes, row.geometry,
         optional_cell(row.label.rank), std::to_string(row.label.id.device),
         process_cell(row.label), row.label.file});
  }
  return table;
}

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

std::string slowdown_text(const Estimate& ratio) {
  if (!applies(ratio.median)) return "";
  return fmt::format("{:.2f}x", ratio.median) +
         (applies(ratio.lo + ratio.hi) ? fmt::format(" ({:.2f}-{:.2f})", ratio.lo, ratio.hi) : "");
}

void add_section(Page& page, const KernelStudy& study, Evidence evidence, const char* heading,
                 std::size_t most) {
  const DeviceLabel& first = study.kernels.front().label;
  const bool one_device = std::ranges::all_of(study.kernels, [&](const KernelSlowdown& row) {
    return row.label.file == first.file && row.label.id == first.id;
  });
  Table table{{{"lost", true},
               {"slowdown", true},
               {"alone", true},
               {"beside", true},
               {"where"},
               {"kernel"},
               {"operator"}},
              {}};
  const auto samples = [](const Estimate& time) {
    return fmt::format("{} x {}", time.count, time_cell(time.median));
  };
  std::size_t count = 0;
  for (const KernelSlowdown& row : study.kernels) {
    if (row.evidence != evidence || ++count > most) continue;
    table.rows.push_back({time_cell(row.lost_us), slowdown_text(row.slowdown),
                          samples(row.alone_us), samples(row.overlapped_us),
                          one_device ? "" : device_name(row.label), short_kernel(row.kernel),
                          operator_text(row)});
  }
  if (count == 0) return;
  page.heading(heading);
  page.table(without_empty_columns(table));
  if (count > most)
    page.item(fmt::format("and {} more; --format csv lists all, with whole names", count - most));
}

std::vector<std::string> conclusions_of(const KernelStudy& study) {
  if (!study.has_nccl) return {"There is no NCCL kernel, so nothing ran beside one."};
  if (study.overlapped_us == 0) return {"No compute kernel ran beside NCCL."};
  std::vector<const KernelSlowdown*> slowed;
  double lost_us = 0;
  double judged_us = 0;
  for (const KernelSlowdown& row : study.kernels) {
    if (row.evidence == Evidence::sound) judged_us += row.overlapped_total_us;
    if (row.verdict() != Verdict::above) continue;
    slowed.push_back(&row);
    lost_us += row.lost_us;
  }
  if (slowed.empty() && judged_us < 0.1 * study.overlapped_us) {
    return {fmt::format(
        "This trace cannot show what NCCL slows. That needs {} launches both alone and "
        "beside it with the same recorded shapes, which {} of the overlapped compute has.",
        kLeastRounds, percent_cell(percent(judged_us, study.overlapped_us)))};
  }
  std::vector<std::string> lines;
  if (slowed.empty()) {
    lines.emplace_back("No kernel is measurably slower beside NCCL.");
  } else {
    const KernelSlowdown& worst = *slowed.front();
    lines.push_back(
        fmt::format("Beside NCCL, {} measurably slower, and lost {}: {} of all compute.",
                    counted(slowed.size(), "kernel") + (slowed.size() == 1 ? " was" : " were"),
                    format_time(lost_us), percent_cell(percent(lost_us, study.compute_us))));
    lines.push_back(fmt::format("{} lost most, {}: its kernel takes {} as long.",
                                operator_text(worst), format_time(worst.lost_us),
                                slowdown_text(worst.slowdown)));
  }
  if (judged_us < 0.999 * study.overlapped_us) {
    lines.push_back(fmt::format(
        "That covers the {} of overlapped compute that can be judged; the rest may lose time too.",
        percent_cell(percent(judged_us, study.overlapped_us))));
  }
  return lines;
}

}  // namespace

Notes kernel_notes(const KernelStudy& study) {
  Notes notes;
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
                    percent_cell(percent(study.never_alone_us, study.overlapped_us))));
  }
  return notes;
}

std::string kernels_report(const KernelStudy& study, const Notes& notes, Format format) {
  if (format == Format::csv) return to_csv(data_table(study));
  if (format == Format::json) {
    return json_text({{"conclusions", conclusions_of(study)},
                      {"kernels", json_rows(data_table(study))},
                      {"notes", notes}});
  }
  Page page(format);
  page.heading("Kernels beside NCCL, against the same kernels alone");
  for (const std::string& line : conclusions_of(study)) page.item(line);
  if (!study.kernels.empty()) {
    add_section(page, study, Evidence::sound, "By time lost", 15);
    add_section(page, study, Evidence::few_samples, "Too few launches to judge", 5);
    add_section(page, study, Evidence::no_shapes,
                "Without shapes: these may compare different work", 5);
  }
  add_notes(page, notes);
  return page.text();
}

}  // namespace overlap::inline trace
