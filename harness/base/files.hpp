#pragma once

#include <filesystem>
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

  std::string path() const;
  std::string text() const;

 private:
  Descriptor file_;
};

/// What errno says.
std::string system_reason();

}  // namespace overlap
