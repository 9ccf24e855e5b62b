#include <fmt/format.h>

#include <algorithm>
#include "bench/trace/analysis/collective_times.hpp"
#include "bench/trace/reports/reports.hpp"

namespace overlap {

namespace {

std::string kernels_text(const Layer& layer) {
  std::vector<std::string> texts;
  for (const ComputeSpec& kernel : layer.compute) texts.push_back(kernel.text);
  return join(texts, "+");
}

std::string replay_line(const Model& model, double backward_us) {
  std::map<std::string_view, std::size_t> counts;
  double kernels_us = 0;
  for (const Layer& layer : model) {
    for (const ComputeSpec& kernel : layer.compute) ++counts[kernel.type->name];
    kernels_us += std::fmax(layer.kernels_us, 0);
  }
  if (counts.empty())
    return "The trace has no kernel that is built in, so tune replays its times as GEMMs.";
  std::vector<std::string> kinds;
  for (const auto& [name, count] : counts) kinds.push_back(fmt::format("{} {}", count, name));
  return fmt::format(
      "tune replays {} of backward with built-in kernels ({}), and the rest as GEMMs.",
      format_percentage(percent(kernels_us, backward_us)), all_of_text(kinds));
}

}  // namespace

Table model_table(const Model& model) {
  const bool forward = has_forward(model);
  const bool typed =
      std::ranges::any_of(model, [](const Layer& layer) { return layer.dtype.has_value(); });
  const bool kernels =
      std::ranges::any_of(model, [](const Layer& layer) { return !layer.compute.empty(); });
  const bool sharded =
      std::ranges::any_of(model, [](const Layer& layer) { return !layer.shape.empty(); });
  Table table;
  for (const Layer& layer : model) {
    Row row;
    row.add("name", layer.name);
    row.add("grad_bytes", Cell::bytes(layer.grad_bytes));
    row.add("time_us", Cell::time(layer.time_us));
    if (forward) row.add("forward_us", Cell::time(layer.forward_us));
    if (typed) row.add("dtype", layer.dtype ? name_of(*layer.dtype) : "");
    if (kernels) {
      row.add("compute", kernels_text(layer));
      row.add("kernels_us", Cell::time(layer.kernels_us));
    }
    if (sharded) {
      row.add("shape", layer.shape);
      row.add("unit", layer.unit);
    }
    table.add(std::move(row));
  }
  return table;
}

Report exported_model_report(const TracedModel& traced, const std::string& trace_file,
                             const std::string& model_file, const Notes& notes) {
  const Model& model = traced.model;
  double backward_us = 0;
  double forward_us = 0;
  for (const Layer& layer : model) {
    backward_us += layer.time_us;
    forward_us += layer.forward_us;
  }
  Report report;
  report.title("A model from " + trace_file);
  report.item(fmt::format("Compute takes {} backward{}, {}.", format_time(backward_us),
                          has_forward(model) ? " and " + format_time(forward_us) + " forward" : "",
                          traced.passes == 1
                              ? "in the only pass"
                              : fmt::format("by medians over {} passes", traced.passes)));
  report.item(replay_line(model, backward_us));
  const Answer answer{fmt::format("Wrote {}: {} of {} in all, as {}.", model_file,
                                  counted(model.size(), "gradient tensor"),
                                  size_words(gradient_bytes(model)), name_of(gradient_type(model))),
                      Tone::fine,
                      {{"To find the fastest settings for this model, run:",
                        "overlap-bench tune --model " + shell_word(model_file)}}};

  report.rows = model_table(model);
  report.fields = {{"trace", trace_file},
                   {"model", model_file},
                   {"passes", traced.passes},
                   {"grad_bytes", gradient_bytes(model)},
                   {"layers", report.rows}};
  end_with(report, answer, notes);
  return report;
}

}  // namespace overlap
