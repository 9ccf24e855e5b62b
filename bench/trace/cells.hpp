#pragma once

#include <fmt/format.h>

#include "bench/trace/device_time.hpp"
#include "harness/output/page.hpp"

// Cells and phrases that the reports on other tools' files share.
namespace overlap::inline trace {

inline std::string decimal_cell(double value, int decimals = 3) {
  return applies(value) ? fmt::format("{:.{}f}", value, decimals) : "";
}

template <typename Number>
std::string optional_cell(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "";
}

inline std::string time_cell(double microseconds) {
  return !applies(microseconds) ? "" : microseconds == 0 ? "0" : format_time(microseconds);
}

template <typename Number>
double percent(Number part, Number whole) {
  return whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : kNone;
}

inline std::string percent_cell(double value) {
  return applies(value) ? fmt::format("{:.1f}%", value) : "";
}

/// "rank 3", or without one "GPU 0 (pid 77)", or with the file's name.
inline std::string device_name(const DeviceLabel& label) {
  if (label.rank) return fmt::format("rank {} (GPU {})", *label.rank, label.id.device);
  if (label.id.process != 0)
    return fmt::format("GPU {} (pid {})", label.id.device, label.id.process);
  return fmt::format("GPU {} ({})", label.id.device, label.file.substr(label.file.rfind('/') + 1));
}

inline std::string process_cell(const DeviceLabel& label) {
  return label.id.process == 0 ? "" : std::to_string(label.id.process);
}

inline void add_notes(Page& page, const std::vector<std::string>& notes) {
  if (!notes.empty()) page.heading("Notes");
  for (const std::string& note : notes) page.item(note);
}

}  // namespace overlap::inline trace
