#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/output/console.hpp"
#include "harness/output/table.hpp"

namespace overlap {

/// A terminal shows these in this order, so that the answer is what stays in view, and leaves out
/// the details without --verbose. Markdown and the page start with the answer.
enum class Part { summary, details, answer };

/// What a verdict asks of its reader. The page colours it.
enum class Tone { fine, act, failed, unsure };

/// One piece of what people read.
struct Block {
  enum class Kind {
    title,
    heading,
    verdict,
    item,
    named_item,
    warning,
    code,
    table,
    matrix,
    checklist
  };

  Kind kind;
  std::string text = {};
  std::string name = {};
  std::vector<std::string> lines = {};
  Table table = {};
  Tone tone = Tone::fine;
  Part part = Part::summary;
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
  // For people, in order within each part.
  /// What follows goes into that part. A report starts in its summary.
  void begin(Part part) { part_ = part; }
  void title(std::string text);
  void heading(std::string text);
  /// The one sentence to remember.
  void verdict(std::string text, Tone tone);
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
  /// A table with the columns check, status, detail and remedy, whose text may be long.
  void checklist(Table checks);

  /// For JSON, in order.
  void add_fields(const Fields& more);

  /// Adds all that people read of another report to the part that is open here.
  void append(const Report& other);

  /// The blocks of these parts, part after part.
  std::vector<Block> blocks_of(std::initializer_list<Part> parts) const;

  std::vector<Block> blocks;
  std::string page;             // the path of its page, if one was written
  std::string details_command;  // that shows the details without measuring again
  Fields fields;
  Table rows;                       // for CSV
  std::vector<std::string> asides;  // what CSV has no place for, and sends to standard error
  TestSuite suite;

 private:
  void add(Block block);

  Part part_ = Part::summary;
};

std::string render(const Report& report, Format format, const Screen& screen = {});
/// To standard output, and its warnings and asides to standard error.
void print_report(const Report& report, Format format, const Screen& screen);

/// Explains each column, and says each remark, under the first table that needs it.
class Legends {
 public:
  std::string under(const Block& table);

 private:
  std::set<std::string> said_;
};

// One renderer for each format.

std::string to_terminal(const Report& report, const Screen& screen);
std::string to_markdown(const Report& report);
std::string to_json_text(const Value& value);
std::string to_junit(const TestSuite& suite);
std::string to_csv(const Table& table);
/// One line of it, for a file that grows.
std::string to_csv_row(const Table& table, std::size_t row);
/// For the page to lay out.
Value page_blocks(const Report& report);
/// One page that needs no other file. bench/page/types.d.ts describes the data.
std::string to_script_json(const Value& data);

}  // namespace overlap
