#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

// Writing files. A folder may come from anyone, so nothing here follows a link in it, and drafts
// have names that nobody could have prepared.
namespace overlap {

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
