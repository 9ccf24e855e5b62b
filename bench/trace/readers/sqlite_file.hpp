#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

namespace overlap {

class SqliteRow {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  bool is_integer(int column) const;
  std::int64_t integer(int column) const;
  std::string_view text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// Someone else's database: read-only, and without views, which could run for ever.
/// Throws InputError.
class SqliteFile {
 public:
  explicit SqliteFile(const std::filesystem::path& path);

  bool has_table(const std::string& name) const;
  bool has_column(const std::string& table, const std::string& name) const;
  void for_each_row(const std::string& query, const std::function<void(SqliteRow)>& visit) const;

 private:
  [[noreturn]] void refuse() const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace overlap
