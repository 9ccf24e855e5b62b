#include <nlohmann/json.hpp>

#include "bench/trace/cells.hpp"
#include "bench/trace/report.hpp"

namespace overlap::inline trace {
namespace {

Table model_table(const Model& model) {
  Table table{{{"name"}, {"grad_bytes", true}, {"time_us", true}}, {}};
  const bool forward = has_forward(model);
  if (forward) table.columns.push_back({"forward_us", true});
  for (const Layer& layer : model) {
    table.rows.push_back(
        {layer.name, std::to_string(layer.grad_bytes), decimal_cell(layer.time_us)});
    if (forward) table.rows.back().push_back(decimal_cell(layer.forward_us));
  }
  return table;
}

}  // namespace

std::string model_csv(const Model& model) { return to_csv(model_table(model)); }

std::string exported_model_report(const TracedModel& traced, const std::string& trace_file,
                                  const std::string& model_file, const Notes& notes,
                                  Format format) {
  const Model& model = traced.model;
  if (format == Format::csv) return model_csv(model);
  if (format == Format::json) {
    return json_text({{"trace", trace_file},
                      {"model", model_file},
                      {"passes", traced.passes},
                      {"grad_bytes", gradient_bytes(model)},
                      {"layers", json_rows(model_table(model))},
                      {"notes", notes}});
  }
  double backward_us = 0;
  double forward_us = 0;
  for (const Layer& layer : model) {
    backward_us += layer.time_us;
    forward_us += layer.forward_us;
  }
  Page page(format);
  page.heading("Wrote " + model_file);
  page.item(fmt::format("{} of {} bytes in all, from {}.", counted(model.size(), "gradient"),
                        gradient_bytes(model), trace_file));
  page.item(fmt::format("GPU compute: {} backward{}, {}.", format_time(backward_us),
                        has_forward(model) ? " and " + format_time(forward_us) + " forward" : "",
                        traced.passes == 1
                            ? "in one pass"
                            : fmt::format("by medians over {} passes", traced.passes)));
  page.item("Next: overlap-bench tune --model " + shell_word(model_file));
  add_notes(page, notes);
  return page.text();
}

}  // namespace overlap::inline trace
