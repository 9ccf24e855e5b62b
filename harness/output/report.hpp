#pragma once

#include <string>
#include <vector>

#include "harness/output/console.hpp"
#include "harness/output/table.hpp"

namespace overlap {

/// One piece of what people read.
struct Block {
  enum class Kind {
    title,
    heading,
    item,
    named_item,
    warning,
    code,
    table,
    matrix,
    checklist,
    fold
  };

  Kind kind;
  std::string text = {};
  std::string name = {};
  std::vector<std::string> lines = {};
  Table table = {};
};

/// A report as a CI system shows it.
struct TestSuite {
  enum class Result { passed, failure, error, skipped };
  struct Test {
    std::string name;
    Result result;
    std::string message;
  };

  std::string name;
  std::string class_name;
  std::vector<std::pair<std::string, std::string>> properties;
  std::vector<Test> tests;
};

/// All that a command has to say, in no format yet.
class Report {
 public:
  // For people, in order.
  void title(std::string text);
  void heading(std::string text);
  void item(std::string text);
  void items(const std::vector<std::string>& texts);
  /// A heading over the items, if there are any.
  void section(std::string text, const std::vector<std::string>& texts);
  void named_item(std::string name, std::string text);
  /// Goes to standard error, and into Markdown too, since a pull request does not show that.
  void warning(std::string text);
  /// Lines to be copied, and so never wrapped.
  void code(std::vector<std::string> lines);
  /// Under it go the meanings of its columns, and then `legend`.
  void table(Table view, const std::string& legend = "");
  /// A table of slowdowns, which the page shades.
  void matrix(Table view, std::string legend);
  /// Ends the first screen. A terminal that the rest would scroll it out of gets `command`, which
  /// shows everything, in the place of what does not fit.
  void fold(std::string command);
  /// A table with the columns check, status, detail and remedy, whose text may be long.
  void checklist(Table checks);

  /// For JSON, in order.
  void add_fields(const Fields& more);

  /// Adds what people read of another report, without its fold.
  void append(const Report& other);

  std::vector<Block> blocks;
  Fields fields;
  Table rows;                       // for CSV
  std::vector<std::string> asides;  // what CSV has no place for, and sends to standard error
  TestSuite suite;
};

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
