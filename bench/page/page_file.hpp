#pragma once

#include <filesystem>

#include "harness/output/report.hpp"

namespace overlap {

inline constexpr const char* kReportFile = "report.html";
/// Every release knows its pages by this, so it stays in the file. page.js sets the real title.
inline constexpr const char* kPageMark = "<title>overlap-bench report</title>";

/// The page around its data, which CMake puts together from this folder and Vega's package.
extern const char* const kPageBeforeData;
extern const char* const kPageAfterData;

inline std::string to_html(const Value& data) {
  return kPageBeforeData + to_script_json(data) + kPageAfterData;
}

/// Where --output puts the page. Throws InputError.
std::filesystem::path page_named(std::filesystem::path chosen);

/// False where the page's default place is read-only, which must not keep anyone from reading.
/// Throws InputError where a place that the user `named` is, or another file is in the way.
bool can_write_page(const std::filesystem::path& page, bool named);

}  // namespace overlap
