#pragma once

#include <string>

#include "harness/output/format.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline output {

std::string render(const Report& report, Format format);
/// To standard output, and its warnings and asides to standard error.
void print_report(const Report& report, Format format);

// One renderer for each format.

std::string to_terminal(const std::vector<Block>& blocks);
std::string to_markdown(const std::vector<Block>& blocks);
std::string to_json_text(const Value& value);
std::string to_junit(const TestSuite& suite);
std::string to_csv(const Table& table);
/// The same without its header, for a file that grows.
std::string to_csv_rows(const Table& table);
/// One page that needs no other file. html/types.d.ts describes the data.
std::string to_html(const Value& data);

}  // namespace overlap::inline output
