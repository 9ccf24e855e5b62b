#include <fmt/format.h>

#include "bench/trace/report.hpp"

namespace overlap::inline trace {

Table model_table(const Model& model) {
  const bool forward = has_forward(model);
  Table table;
  for (const Layer& layer : model) {
    Row row;
    row.add("name", layer.name);
    row.add("grad_bytes", Cell::bytes(layer.grad_bytes));
    row.add("time_us", Cell::time(layer.time_us));
    if (forward) row.add("forward_us", Cell::time(layer.forward_us));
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
  report.heading("Wrote " + model_file);
  report.item(fmt::format("{} of {} bytes in all, from {}.", counted(model.size(), "gradient"),
                          gradient_bytes(model), trace_file));
  report.item(fmt::format("GPU compute: {} backward{}, {}.", format_time(backward_us),
                          has_forward(model) ? " and " + format_time(forward_us) + " forward" : "",
                          traced.passes == 1
                              ? "in one pass"
                              : fmt::format("by medians over {} passes", traced.passes)));
  report.item("Next: overlap-bench tune --model " + shell_word(model_file));

  report.rows = model_table(model);
  report.fields = {{"trace", trace_file},
                   {"model", model_file},
                   {"passes", traced.passes},
                   {"grad_bytes", gradient_bytes(model)},
                   {"layers", report.rows}};
  end_with_notes(report, notes);
  return report;
}

}  // namespace overlap::inline trace
