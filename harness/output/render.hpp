#pragma once

#include <string>

#include "harness/output/format.hpp"
#include "harness/output/report.hpp"
#include "harness/output/screen.hpp"

namespace overlap {

std::string render(const Report& report, Format format, const Screen& screen = {});
/// To standard output, and its warnings and asides to standard error.
void print_report(const Report& report, Format format, const Screen& screen = current_screen());

// One renderer for each format.

std::string to_terminal(const std::vector<Block>& blocks, const Screen& screen);
std::string to_markdown(const std::vector<Block>& blocks);
std::string to_json_text(const Value& value);
std::string to_junit(const TestSuite& suite);
std::string to_csv(const Table& table);
/// One line of it, for a file that grows.
std::string to_csv_row(const Table& table, std::size_t row);
/// What comes before the fold, as the page lays it out.
Value first_screen(const std::vector<Block>& blocks);
/// One page that needs no other file. html/types.d.ts describes the data.
std::string to_script_json(const Value& data);

}  // namespace overlap
