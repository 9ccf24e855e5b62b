#include "bench/trace/readers/nsys_csv.hpp"

#include <fmt/format.h>
#include "bench/trace/readers/chrome_event.hpp"
#include "harness/base/csv.hpp"
#include "harness/config/csv_table.hpp"

namespace overlap {
namespace {

using Cells = std::vector<std::string>;

constexpr Bytes kMostLineBytes = 16 * kMiB;

/// Nothing for a line whose quote is not closed.
Cells cells_of(const std::string& line, char separator) {
  try {
    return csv_cells(line, separator);
  } catch (const InputError&) {
    return {};
  }
}

/// A heading's unit, as in "Start (ns)" or "Duration(usec)".
double unit_ns(const std::string& heading) {
  const std::size_t open = heading.find('(');
  const std::string unit =
      open == heading.npos ? "ns" : heading.substr(open + 1, heading.find(')') - open - 1);
  const double ns = parse_quantity("1 " + unit, {{"ns", 1},
                                                 {"nsec", 1},
                                                 {"us", 1e3},
                                                 {"\xC2\xB5s", 1e3},
                                                 {"\xCE\xBCs", 1e3},
                                                 {"usec", 1e3},
                                                 {"ms", 1e6},
                                                 {"msec", 1e6},
                                                 {"s", 1e9},
                                                 {"sec", 1e9}});
  if (!applies(ns))
    throw InputError("the column '" + printable(heading) + "' has an unknown unit of time");
  return ns;
}

struct TraceColumns {
  char separator = ',';
  CsvColumns places = {};
  Cells headings;

  const std::string& cell(const Cells& row, std::string_view name) const {
    static const std::string kAbsent;
    const std::string* const found = places.find(row, name);
    return found == nullptr ? kAbsent : *found;
  }
  bool is_gpu_trace() const {
    return places.has("start") && (places.has("strm") || places.has("grdx"));
  }
};

/// Nothing unless the line heads a report.
std::optional<TraceColumns> parse_report_heading(const std::string& line) {
  const std::string letters = letters_and_digits(line.substr(0, 1024));
  if (letters.find("duration") == letters.npos && letters.find("totaltime") == letters.npos)
    return std::nullopt;
  for (const char separator : {',', ';', '\t'}) {
    TraceColumns columns{.separator = separator, .headings = cells_of(line, separator)};
    for (std::size_t i = 0; const std::string& heading : columns.headings)
      columns.places.add(letters_and_digits(heading.substr(0, heading.find('('))), i++);
    const CsvColumns& places = columns.places;
    if (places.has("totaltime") ||
        (places.has("start") && places.has("duration") && places.has("name")))
      return columns;
  }
  return std::nullopt;
}

class NsysCsvReader {
 public:
  void read(const std::string& line) {
    if (auto columns = parse_report_heading(line)) {
      end_batch();
      columns_ = columns->is_gpu_trace() ? std::move(columns) : std::nullopt;
      found_ |= columns_.has_value();
    } else if (columns_) {
      add_line(*columns_, line);
      constexpr std::size_t kBatchRows = 10'000;
      if (rows_.size() == kBatchRows) end_batch();
    }
  }

  /// Its rows show how the file writes numbers, before any is read.
  void end_batch() {
    if (!columns_) return;
    const auto& columns = *columns_;
    Cells times;
    for (const Cells& row : rows_)
      times.insert(times.end(), {columns.cell(row, "start"), columns.cell(row, "duration")});
    const NumberStyle style(times, columns.separator);
    for (const Cells& row : rows_) add_row(columns, style, row);
    rows_.clear();
  }

  GpuTrace finish() {
    end_batch();
    if (!found_) {
      throw NotATrace(
          "it is a report of nsys stats without each kernel's start; write one with: nsys stats "
          "--report cuda_gpu_trace --format csv");
    }
    if (trace_.devices.empty() && trace_.unread_kernels == 0)
      throw InputError("it holds no GPU kernels");
    return std::move(trace_);
  }

 private:
  /// nsys writes its progress among the rows.
  void add_line(const TraceColumns& columns, const std::string& line) {
    Cells row = cells_of(line, columns.separator);
    if (!columns.cell(row, "name").empty()) {
      if (!row[0].starts_with('#')) rows_.push_back(std::move(row));
    } else if (applies(parse_quantity(line).number)) {
      ++trace_.unread_kernels;
    }
  }

  static double time_ns(const TraceColumns& columns, const NumberStyle& style, const Cells& row,
                        const char* name) {
    const double unit = unit_ns(columns.cell(columns.headings, name));
    const std::string text = style.plain(columns.cell(row, name), unit == 1);
    if (text.find("E+") != text.npos && text.find("E+") < 10) {
      throw InputError(fmt::format(
          "a spreadsheet has rounded its times, as in '{}'; give the file that nsys stats wrote",
          printable(text)));
    }
    return parse_number(text) * unit;
  }

  /// From "NVIDIA H100 (3)".
  DeviceActivity& device_named(const std::string& text) {
    const std::size_t open = text.rfind('(');
    const auto number = last_number(text.ends_with(')') ? text.substr(0, text.size() - 1) : "");
    if (open == text.npos || !number || *number > 1 << 30)
      return trace_.devices[{.source = printable(text)}];
    trace_.device_names.try_emplace(static_cast<int>(*number),
                                    printable(trim(text.substr(0, open))));
    return trace_.devices[{static_cast<int>(*number)}];
  }

  void add_row(const TraceColumns& columns, const NumberStyle& style, const Cells& row) {
    const auto cell = [&](const char* name) -> const std::string& {
      return columns.cell(row, name);
    };
    const double begin = time_ns(columns, style, row, "start");
    const double length = time_ns(columns, style, row, "duration");
    const std::string& name = cell("name");
    const bool is_copy = name.starts_with("[CUDA ");
    const bool is_timed = length >= 0 && std::abs(begin) + length < static_cast<double>(kMostNs);
    if (!is_timed) {
      trace_.unread_kernels += is_copy || (cell("start").empty() && cell("strm").empty()) ? 0U : 1U;
      return;
    }
    const std::string grid = join({cell("grdx"), cell("grdy"), cell("grdz")}, ",");
    DeviceActivity& device = device_named(cell("device"));
    (is_copy ? device.copies : device.kernels)
        .push_back({.span = {std::llround(begin), std::llround(begin) + std::llround(length)},
                    .name = trace_.texts.add(name),
                    .geometry = trace_.texts.add(fmt::format("[{}] [{},{},{}]", grid, cell("blkx"),
                                                             cell("blky"), cell("blkz"))),
                    .stream = trace_.texts.add(cell("strm")),
                    .blocks = blocks_in(grid),
                    .correlation = parse_id(cell("corrid")).value_or(kNoId),
                    .has_own_stream = !cell("strm").empty(),
                    .is_copy = is_copy});
  }

  GpuTrace trace_{.profiler = Profiler::nsight};
  std::optional<TraceColumns> columns_;  // while in that report
  std::vector<Cells> rows_;
  bool found_ = false;
};

/// Returns how much of the text was whole lines.
template <typename Visit>
std::size_t visit_lines(std::string_view text, Visit visit) {
  std::size_t at = 0;
  for (std::size_t end = 0; (end = text.find_first_of("\r\n", at)) != text.npos; at = end + 1)
    visit(std::string(text.substr(at, end - at)));
  return at;
}

}  // namespace

bool is_nsys_stats(std::string_view start) {
  constexpr std::size_t kMostProgress = 8 * kKiB;
  bool found = false;
  visit_lines(start.substr(0, kMostProgress), [&](const std::string& line) {
    found |= line.find('{') == line.npos && parse_report_heading(line).has_value();
  });
  return found;
}

GpuTrace read_nsys_csv(TraceSource& source, std::string text) {
  NsysCsvReader reader;
  do {
    text.erase(0, visit_lines(text, [&](const std::string& line) { reader.read(line); }));
    if (text.size() > kMostLineBytes)
      throw InputError("it is damaged: a line is over " + format_bytes(kMostLineBytes) + " long");
  } while (source.append_to(text));
  reader.read(text);
  GpuTrace trace = reader.finish();
  if (!trim(text).empty())
    trace.notes.emplace_back(
        "Its last line has no end. If the file was cut short, kernels are missing.");
  return trace;
}

}  // namespace overlap
