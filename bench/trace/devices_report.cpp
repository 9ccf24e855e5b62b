#include <nlohmann/json.hpp>

#include "bench/trace/cells.hpp"
#include "bench/trace/conclusions.hpp"
#include "bench/trace/report.hpp"
#include "harness/output/text_table.hpp"

namespace overlap::inline trace {
namespace {

const char* profiler_name(Profiler profiler) {
  return profiler == Profiler::pytorch ? "PyTorch profiler" : "Nsight Systems";
}

Table data_table(const std::vector<DeviceTime>& devices, const std::vector<Arrival>& arrivals) {
  Table table;
  for (const char* name :
       {"rank",         "device",  "kernels",     "nccl_kernels",     "comm_us",
        "compute_us",   "both_us", "overlap_pct", "span_us",          "pure_compute_us",
        "pure_comm_us", "copy_us", "idle_us",     "exposed_comm_pct", "max_gain_us",
        "max_gain_pct", "steps",   "collectives", "arrived_last",     "waited_us",
        "held_up_us",   "pid"})
    table.columns.push_back({name, true});
  table.columns.insert(table.columns.end(), {{"gpu"}, {"source"}, {"file"}});
  const auto us = [](Ns time) { return decimal_cell(to_us(time)); };
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const DeviceTime& device = devices[i];
    const DeviceLabel& label = device.label;
    const Arrival arrival = arrivals.empty() ? Arrival{} : arrivals[i];
    const auto if_matched = [&](const std::string& cell) {
      return arrival.collectives > 0 ? cell : "";
    };
    table.rows.push_back({optional_cell(label.rank),
                          std::to_string(label.id.device),
                          std::to_string(device.kernels),
                          std::to_string(device.nccl_kernels),
                          us(device.comm),
                          us(device.compute),
                          us(device.both),
                          decimal_cell(percent(device.both, device.comm), 2),
                          us(device.span),
                          us(device.pure_compute()),
                          us(device.pure_comm()),
                          us(device.copies),
                          us(device.idle()),
                          decimal_cell(percent(device.pure_comm(), device.span), 2),
                          us(device.most_gain()),
                          decimal_cell(percent(device.most_gain(), device.span), 2),
                          device.steps > 0 ? std::to_string(device.steps) : "",
                          if_matched(std::to_string(arrival.collectives)),
                          if_matched(std::to_string(arrival.last)),
                          if_matched(decimal_cell(arrival.waited_us)),
                          if_matched(decimal_cell(arrival.held_up_us)),
                          process_cell(label),
                          label.model,
                          profiler_name(label.profiler),
                          label.file});
  }
  return table;
}

Table time_table(const std::vector<DeviceTime>& devices) {
  Table table{{{"where"}}, {}};
  for (const char* name :
       {"span", "pure compute", "both", "exposed comm", "copies", "idle", "overlap", "most gain"})
    table.columns.push_back({name, true});
  const auto time = [](Ns length) { return time_cell(to_us(length)); };
  for (const DeviceTime& device : devices) {
    const std::string name = devices.size() == 1 && !device.label.rank
                                 ? fmt::format("GPU {}", device.label.id.device)
                                 : device_name(device.label);
    table.rows.push_back({name, time(device.span), time(device.pure_compute()), time(device.both),
                          time(device.pure_comm()), time(device.copies), time(device.idle()),
                          percent_cell(percent(device.both, device.comm)),
                          percent_cell(percent(device.most_gain(), device.span))});
  }
  return without_empty_columns(table);
}

Table arrival_table(const std::vector<DeviceTime>& devices, const std::vector<Arrival>& arrivals) {
  Table table{{{"where"},
               {"came last", true},
               {"held others up", true},
               {"waited", true},
               {"of its NCCL time", true}},
              {}};
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    const Arrival& arrival = arrivals[i];
    if (arrival.collectives == 0) continue;
    table.rows.push_back({device_name(devices[i].label),
                          fmt::format("{} of {}", arrival.last, arrival.collectives),
                          time_cell(arrival.held_up_us), time_cell(arrival.waited_us),
                          percent_cell(percent(arrival.waited_us, arrival.nccl_us))});
  }
  return table;
}

std::string heading_of(const std::vector<DeviceTime>& devices) {
  const DeviceTime& first = devices.front();
  const auto alike = [&](auto member) {
    return std::ranges::all_of(
        devices, [&](const DeviceTime& each) { return member(each) == member(first); });
  };
  std::string heading = alike([](auto& each) { return each.label.profiler; })
                            ? profiler_name(first.label.profiler) + std::string(" trace")
                            : "Traces";
  heading += " of " + counted(devices.size(), "GPU");
  if (!first.label.model.empty() && alike([](auto& each) { return each.label.model; }))
    heading += " (" + first.label.model + ")";
  if (first.steps > 0 && alike([](auto& each) { return each.steps; }))
    heading += ", " + counted(first.steps, "step");
  return heading;
}

}  // namespace

std::string devices_report(const std::vector<DeviceTime>& devices,
                           const std::vector<Arrival>& arrivals, const Notes& notes,
                           Format format) {
  if (format == Format::csv) return to_csv(data_table(devices, arrivals));
  const std::vector<std::string> conclusions = trace_conclusions(devices, arrivals);
  if (format == Format::json) {
    return json_text({{"conclusions", conclusions},
                      {"devices", json_rows(data_table(devices, arrivals))},
                      {"notes", notes}});
  }
  Page page(format);
  page.heading(heading_of(devices));
  for (const std::string& line : conclusions) page.item(line);
  page.heading("Where the time went");
  page.table(time_table(devices));
  if (!arrivals.empty()) {
    page.heading("Who arrives late");
    page.table(arrival_table(devices, arrivals));
  }
  add_notes(page, notes);
  return page.text();
}

}  // namespace overlap::inline trace
