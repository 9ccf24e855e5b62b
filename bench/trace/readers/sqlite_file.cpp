#include "bench/trace/readers/sqlite_file.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

/// Even to read, SQLite makes and changes files beside a database that keeps a write-ahead log,
/// unless it is told that the database is immutable. It then ignores those files.
std::string immutable_uri(const std::filesystem::path& path) {
  for (const char* suffix : {"-wal", "-journal"}) {
    std::error_code absent;
    if (const std::string log = path.string() + suffix;
        std::filesystem::file_size(log, absent) > 0 && !absent)
      throw InputError(log + " shows that it is still being written; export it again");
  }
  std::string uri = "file://";
  for (const char letter : absolute(path).string())
    uri += letter == '/' ? "/" : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  return uri + "?immutable=1";
}

}  // namespace

bool SqliteRow::is_integer(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_INTEGER;
}

std::int64_t SqliteRow::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view SqliteRow::text(int column) const {
  const unsigned char* const text = sqlite3_column_text(statement_, column);
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

SqliteFile::SqliteFile(const std::filesystem::path& path) : database_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(immutable_uri(path).c_str(), &opened,
                      SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, nullptr);
  database_.reset(opened);
  if (status != SQLITE_OK) refuse();
  for (const int option : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
    if (sqlite3_db_config(opened, option, 0, nullptr) != SQLITE_OK) refuse();
  }
}

void SqliteFile::refuse() const {
  const std::string reason = printable(sqlite3_errmsg(database_.get()));
  throw InputError(sqlite3_errcode(database_.get()) == SQLITE_CORRUPT
                       ? "it is truncated or damaged: " + reason
                       : "SQLite says: " + reason);
}

void SqliteFile::for_each_row(const std::string& query,
                              const std::function<void(SqliteRow)>& visit) const {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database_.get(), query.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    refuse();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  for (int status = 0; (status = sqlite3_step(prepared)) != SQLITE_DONE;) {
    if (status != SQLITE_ROW) refuse();
    visit(SqliteRow(prepared));
  }
}

bool SqliteFile::has_table(const std::string& name) const {
  bool found = false;
  for_each_row("SELECT name FROM sqlite_master WHERE type = 'table'",
               [&](SqliteRow row) { found |= row.text(0) == name; });
  return found;
}

bool SqliteFile::has_column(const std::string& table, const std::string& name) const {
  bool found = false;
  for_each_row("PRAGMA table_info(" + table + ")",
               [&](SqliteRow row) { found |= row.text(1) == name; });
  return found;
}

}  // namespace overlap
