#pragma once

#include "harness/base/json.hpp"
#include "harness/output/format.hpp"
#include "harness/output/table.hpp"

// What the reports of all commands are made from.
namespace overlap::inline output {

/// The same headings, paragraphs and tables as plain text or as Markdown.
class Page {
 public:
  explicit Page(Format format) : markdown_(format == Format::markdown) {}

  void heading(const std::string& text);
  void item(const std::string& text);
  void named_item(const std::string& name, const std::string& text);
  void table(const Table& table);
  /// Lines to be copied, and so never wrapped.
  void code(const std::vector<std::string>& lines);
  const std::string& text() const { return text_; }

 private:
  bool markdown_;
  std::string text_;
};

/// An object for each row.
Json json_rows(const Table& table);

}  // namespace overlap::inline output
