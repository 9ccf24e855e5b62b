#pragma once

#include <filesystem>

namespace overlap {

inline constexpr const char* kReportFile = "report.html";
inline constexpr const char* kPageMark = "<title>overlap-bench report</title>";

/// Where --output puts the page. Throws InputError.
std::filesystem::path page_named(std::filesystem::path chosen);

/// False where the page's default place is read-only, which must not keep anyone from reading.
/// Throws InputError where a place that the user `named` is, or another file is in the way.
bool can_write_page(const std::filesystem::path& page, bool named);

}  // namespace overlap
