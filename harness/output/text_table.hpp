#pragma once

#include "harness/output/table.hpp"

namespace overlap::inline output {

/// Leaves out the columns in which every cell is empty.
Table without_empty_columns(const Table& table);

/// Columns padded with spaces, numbers to the right, each line starting with `indent`.
std::string to_aligned_text(const Table& table, std::string_view indent);

std::string to_markdown(const Table& table);
/// Text that Markdown will show as it is.
std::string markdown_text(std::string_view text);

/// Breaks at spaces to fit 100 columns. Later lines are indented as far as `first_prefix` is long.
std::string wrapped(std::string_view first_prefix, std::string_view text);

}  // namespace overlap::inline output
