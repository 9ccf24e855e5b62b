#include "harness/config/model_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "harness/base/files.hpp"
#include "harness/config/csv_table.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/shipped_files.hpp"

namespace overlap {
namespace {

constexpr std::string_view kColumns[] = {"name",         "grad_bytes",      "compute",
                                         "time_us",      "forward_us",      "dtype",
                                         "kernels_us",   "shape",           "unit",
                                         "position",     "forward_compute", "activation_bytes",
                                         "trainer_unit", "forward_modules", "backward_modules"};
// A heading that starts like one of the first five is taken for a typo. The others are common
// words.
constexpr std::size_t kGuardedColumns = 5;

/// Letters and digits only, so that "Time (us)" is time_us.
std::string bare(std::string_view heading) {
  std::string letters(heading);
  for (const std::string_view micro : {"\xC2\xB5", "\xCE\xBC"}) {
    if (const auto at = letters.find(micro); at != std::string::npos) letters.replace(at, 2, "u");
  }
  return letters_and_digits(letters);
}

std::string_view column_meant(const std::string& heading) {
  const auto* const found = std::ranges::find(kColumns, bare(heading), bare);
  return found == std::end(kColumns) ? "" : *found;
}

std::size_t known_columns(const CsvRow& row) {
  return static_cast<std::size_t>(std::ranges::count_if(
      row.cells, [](const std::string& cell) { return !column_meant(cell).empty(); }));
}

bool is_title(const CsvRow& row) { return known_columns(row) < 2; }

bool is_free_text(const std::string& heading) {
  const std::string_view name = column_meant(heading);
  return name.empty() || name == "name" || name == "shape" || name == "unit" ||
         name.ends_with("_modules");
}

class Columns {
 public:
  Columns(const std::string& file_name, const CsvRow& header) : count_(header.cells.size()) {
    const std::string where = fmt::format("{}:{}: ", file_name, header.line);
    for (std::size_t i = 0; i < count_; ++i) {
      const std::string_view name = column_meant(header.cells[i]);
      if (!name.empty() && !places_.add(name, i)) {
        throw InputError(fmt::format("{}the column '{}' is given twice", where, name));
      }
    }
    // Other columns are the user's own, but ignoring time_ms would give a model without times.
    for (const std::string& heading : header.cells) {
      for (const std::string_view name : std::span(kColumns).first(kGuardedColumns)) {
        if (places_.has(name) || !bare(heading).starts_with(name.substr(0, 4))) continue;
        if (bare(heading) == "timestamp" || !column_meant(heading).empty()) continue;
        throw InputError(fmt::format("{}unknown column '{}'; did you mean '{}'? If not, rename it",
                                     where, heading, name));
      }
    }
    if (!places_.has("name") || !places_.has("grad_bytes")) {
      throw InputError(where + "a model needs a header with the columns name and grad_bytes");
    }
  }

  std::string cell(const CsvRow& row, std::string_view name) const {
    // The exporter writes the two together. Alone, it is a column of the user's own.
    if (name == "activation_bytes" && !places_.has("forward_compute")) return "";
    const std::string* const found = places_.find(row.cells, name);
    return found == nullptr ? "" : *found;
  }

  bool holds(const CsvRow& row) const {
    return std::all_of(row.cells.begin() + std::ptrdiff_t(std::min(count_, row.cells.size())),
                       row.cells.end(), [](const std::string& cell) { return cell.empty(); });
  }

 private:
  std::size_t count_;
  CsvColumns places_;
};

Bytes parse_gradient(const std::string& text) {
  if (text.empty()) throw InputError("the cell is empty; write 0 for work without a gradient");
  return parse_number(text) == 0 ? 0 : parse_bytes(text);
}

double parse_time(const std::string& text) {
  if (text.empty()) return kNone;
  const double time_us = parse_number(text);
  if (time_us >= 0 && time_us <= kMostLayerUs) return time_us;
  throw InputError(
      fmt::format("'{}' is not a number of microseconds from 0 to {:.0f}", text, kMostLayerUs));
}

std::vector<ComputeSpec> parse_kernels(const std::string& text) {
  return kernels_in(text.empty() ? ComputeSpec{} : parse_compute(text));
}

Layer read_layer(const std::string& file_name, const Columns& columns, const NumberStyle& style,
                 const CsvRow& row) {
  const std::string where = fmt::format("{}:{}: ", file_name, row.line);
  if (!columns.holds(row)) {
    throw InputError(where + "more cells than the header has; quote a cell that holds a comma");
  }
  const auto read = [&](const char* name, auto parse) {
    return Entry{{}, where + name}.explain_errors([&] { return parse(columns.cell(row, name)); });
  };
  const auto time = [&](const std::string& cell) { return parse_time(style.plain(cell, false)); };
  const auto size = [&](const std::string& cell) {
    return parse_gradient(style.plain(cell, true));
  };
  Layer layer{columns.cell(row, "name"), read("grad_bytes", size), read("compute", parse_kernels),
              read("time_us", time), read("forward_us", time)};
  if (layer.name.empty()) throw InputError(where + "this layer has no name");
  layer.shape = columns.cell(row, "shape");
  layer.unit = columns.cell(row, "unit");
  if (!(layer.forward_us > 0)) layer.forward_compute = read("forward_compute", parse_kernels);
  if (!columns.cell(row, "activation_bytes").empty())
    layer.activation_bytes = static_cast<double>(read("activation_bytes", size));
  layer.trainer_unit = lower(columns.cell(row, "trainer_unit"));
  layer.forward_modules = columns.cell(row, "forward_modules");
  layer.backward_modules = columns.cell(row, "backward_modules");
  if (layer.compute.empty()) return layer;
  if (layer.time_us > 0) {
    layer.kernels_us = read("kernels_us", time);
    if (layer.kernels_us <= layer.time_us) return layer;
    throw InputError(where + (applies(layer.kernels_us)
                                  ? "kernels_us is a part of time_us, and cannot be more"
                                  : "give a layer compute or time_us, not both, unless kernels_us "
                                    "says how much of that time the kernels take"));
  }
  layer.time_us = kNone;
  return layer;
}

/// As PyTorch prints it, too.
DataType parse_type(std::string_view cell) {
  return parse_name<DataType>(cell.substr(cell.starts_with("torch.") ? 6 : 0));
}

void convert_gradients(const std::string& file_name, const Columns& columns,
                       std::span<const CsvRow> rows, DataType dtype, Model& model,
                       std::vector<std::string>& notes) {
  bool all_typed = true;
  for (std::size_t i = 0; i < model.size(); ++i) {
    const std::string cell = columns.cell(rows[i], "dtype");
    Bytes& bytes = model[i].grad_bytes;
    all_typed = all_typed && (bytes == 0 || !cell.empty());
    if (bytes == 0 || cell.empty()) continue;
    Entry{{}, fmt::format("{}:{}: dtype", file_name, rows[i].line)}.explain_errors([&] {
      const Bytes element = element_bytes(parse_type(cell));
      if (bytes % element != 0)
        throw InputError(fmt::format("{} bytes are not a whole number of {}", bytes, cell));
      bytes = bytes / element * element_bytes(dtype);
      model[i].dtype = dtype;
    });
  }
  if (all_typed || dtype == DataType::fp32) return;
  notes.push_back(fmt::format(
      "{} does not give every gradient's dtype, so those bytes are taken as bytes of {}. If they "
      "are those of fp32, add a dtype column, and they will be halved.",
      file_name, name_of(dtype)));
}

void read_types(const Columns& columns, std::span<const CsvRow> rows, Model& model) {
  for (std::size_t i = 0; i < model.size(); ++i) {
    try {
      if (const std::string cell = columns.cell(rows[i], "dtype"); !cell.empty())
        model[i].stored_dtype = model[i].dtype = parse_type(cell);
    } catch (const InputError&) {
      continue;  // where it matters, a note or an error names it
    }
  }
}

/// Without --dtype the bytes stand, and the commonest type is that of all.
void note_other_types(const std::string& file_name, const Columns& columns,
                      std::span<const CsvRow> rows, const Model& model,
                      std::vector<std::string>& notes) {
  const DataType common = gradient_type(model);
  for (std::size_t i = 0; i < model.size(); ++i) {
    const std::string cell = lower(columns.cell(rows[i], "dtype"));
    if (cell.empty() || model[i].dtype == common || model[i].grad_bytes == 0) continue;
    notes.push_back(
        fmt::format("{}:{}: its dtype is {}, but without --dtype the model's bytes are taken as "
                    "bytes of {}. Only fsdp2 converts them.",
                    file_name, rows[i].line, cell, name_of(common)));
    return;
  }
}

/// Only some policies read them, so a column that means something else must not stop the others.
void read_positions(const std::string& file_name, const Columns& columns, const NumberStyle& style,
                    std::span<const CsvRow> rows, Model& model, std::vector<std::string>& notes) {
  const auto cell = [&](const CsvRow& row) { return columns.cell(row, "position"); };
  if (std::ranges::all_of(rows, [&](const CsvRow& row) { return cell(row).empty(); })) return;
  for (std::size_t i = 0; i < model.size(); ++i) {
    if (model[i].grad_bytes == 0) continue;
    try {
      model[i].position =
          static_cast<double>(parse_integer(style.plain(cell(rows[i]), true), 0, INT_MAX));
    } catch (const InputError& error) {
      for (Layer& layer : model) layer.position = kNone;
      return notes.push_back(fmt::format(
          "{}:{}: position: {}. The column is ignored, and registration order is taken as the "
          "reverse of the rows.",
          file_name, rows[i].line, error.what()));
    }
  }
}

bool is_called_total(const Layer& layer) {
  const std::string name = letters_and_digits(layer.name);
  return name == "total" || name == "totals" || name == "sum" || name == "grandtotal";
}

/// Rows that are called a total, or hold exactly the bytes and time of the rows above them.
std::vector<std::size_t> possible_sums(const Model& model) {
  constexpr double kRounding = 0.01;
  std::vector<std::size_t> found;
  Layer sum{.time_us = 0};
  for (std::size_t i = 0; i < model.size(); ++i) {
    const std::size_t rows = found.empty() ? i : i - found.back() - 1;
    const Layer& row = model[i];
    const bool adds_up = rows >= 2 && row.compute.empty() && row.grad_bytes > 0 &&
                         row.grad_bytes == sum.grad_bytes &&
                         !(std::abs(row.time_us - sum.time_us) > kRounding * sum.time_us);
    sum.grad_bytes += row.grad_bytes;
    sum.time_us += std::fmax(row.time_us, 0);
    if (!adds_up && !is_called_total(row)) continue;
    found.push_back(i);
    sum = {.time_us = 0};
  }
  return found;
}

void note_possible_sums(const std::string& file_name, const Model& model,
                        std::span<const CsvRow> rows, std::vector<std::string>& notes) {
  const std::vector<std::size_t> sums = possible_sums(model);
  if (sums.empty()) return;
  std::vector<int> lines;
  for (const std::size_t i : sums) lines.push_back(static_cast<int>(rows[i].line));
  notes.push_back(fmt::format(
      "{}:{}: '{}'{} could be a sum of other rows, and is read as a layer. Remove a sum, or its "
      "bytes count twice.",
      file_name, format_ranges(lines), model[sums[0]].name,
      sums.size() > 1 ? ", like the others," : ""));
}

/// A time of 0 is no oversight, and nor is an empty one beside kernels.
void note_empty_times(const std::string& file_name, const Model& model,
                      std::span<const CsvRow> rows, std::vector<std::string>& notes) {
  if (std::ranges::none_of(model, [](const Layer& layer) { return layer.time_us > 0; })) return;
  std::vector<int> lines;
  for (std::size_t i = 0; i < model.size(); ++i) {
    if (!applies(model[i].time_us) && model[i].compute.empty() && !model[i].is_frozen())
      lines.push_back(static_cast<int>(rows[i].line));
  }
  if (lines.empty()) return;
  notes.push_back(fmt::format(
      "{}:{}: time_us is empty in {} of {}, and counts as 0 there. Write 0 if that is meant.",
      file_name, lines.front(), lines.size(), counted(model.size(), "row")));
}

}  // namespace

Model parse_model(const std::string& file_name, std::string_view text,
                  std::optional<DataType> dtype, std::vector<std::string>& notes) {
  const auto [separator, rows] =
      find_table(file_name, text, {known_columns, is_title, is_free_text}, notes);
  if (rows.empty()) throw InputError(file_name + ": is empty; a model starts name,grad_bytes");
  const Columns columns(file_name, rows[0]);
  const auto body = std::span(rows).subspan(1);
  if (body.size() > kMostLayers) {
    throw InputError(
        fmt::format("{}: {} layers are over the limit of {}", file_name, body.size(), kMostLayers));
  }
  std::vector<std::string> numbers;
  for (const CsvRow& row : body) {
    for (const char* name :
         {"grad_bytes", "time_us", "forward_us", "kernels_us", "activation_bytes"}) {
      numbers.push_back(columns.cell(row, name));
    }
  }
  const NumberStyle style(numbers, separator);
  Model model;
  for (const CsvRow& row : body) model.push_back(read_layer(file_name, columns, style, row));
  if (gradient_bytes(model) == 0) throw InputError(file_name + ": holds no gradient");
  if (is_called_total(model.back()) && 2 * model.back().grad_bytes == gradient_bytes(model))
    model.pop_back();
  note_possible_sums(file_name, model, body, notes);
  note_empty_times(file_name, model, body, notes);
  read_positions(file_name, columns, style, body, model, notes);
  read_types(columns, body, model);
  if (dtype) {
    convert_gradients(file_name, columns, body, *dtype, model, notes);
  } else {
    note_other_types(file_name, columns, body, model, notes);
  }
  return model;
}

Model read_model(const std::string& path, std::optional<DataType> dtype,
                 std::vector<std::string>& notes) {
  const std::filesystem::path file = find_model(path);
  return parse_model(file.string(), read_text_file(file, kMostModelFileBytes), dtype, notes);
}

}  // namespace overlap
