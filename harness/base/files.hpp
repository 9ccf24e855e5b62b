#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "harness/base/units.hpp"

namespace overlap {

/// Throws InputError for a file that is missing, unreadable, longer than `limit` or not UTF-8 text.
std::string read_text_file(const std::filesystem::path& path, Bytes limit);

/// The first line of a small system file, or empty where there is none.
std::string read_first_line(const std::filesystem::path& path);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return number_; }
  bool valid() const { return number_ >= 0; }
  /// False on failure, with errno set.
  bool write_all(std::string_view text) const;

 private:
  int number_;
};

/// A file that lives in memory for as long as this object, or across an exec. Other processes of
/// the same user can open it by its path, and it leaves nothing to clean up.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text = "");

  int descriptor() const { return file_.get(); }
  std::string path() const;
  std::string text() const;

 private:
  Descriptor file_;
};

/// What errno says.
std::string system_reason();

// Writing files. A folder may come from anyone, so nothing here follows a link in it, and drafts
// have names that nobody could have prepared.

/// Whether a file with this path was written by overlap-bench.
using IsOwn = std::function<bool(const std::filesystem::path&)>;

/// Holds for a file with `mark` among its first bytes.
IsOwn marked_with(std::string_view mark);

/// Throws InputError unless the path is free, an empty file, or a file of ours. `kind` is what ours
/// is, like "a page".
void require_replaceable(const std::filesystem::path& path, std::string_view kind,
                         const IsOwn& is_own);

/// After a crash the file holds its old text or the new, never a mixture. Throws RunError.
void replace_file(const std::filesystem::path& path, std::string_view text);

/// Returns once the text is on disk. Throws RunError.
void append_to_file(const std::filesystem::path& path, std::string_view text);

/// Whether it is what a crash left of a write.
bool is_draft(const std::filesystem::path& path);

/// Grows by whole pieces, like a file that is replaced each time, but each piece is written only
/// twice: a draft lags one piece behind, catches up, and changes places with the file.
class GrowingFile {
 public:
  /// Replaces the file. Throws RunError, as does append.
  GrowingFile(std::filesystem::path path, std::string text);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  void append(std::string_view piece);

 private:
  std::filesystem::path path_;
  std::string text_;
  std::filesystem::path draft_;
  std::size_t draft_bytes_ = 0;
};

}  // namespace overlap
