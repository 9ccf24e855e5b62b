#include "harness/base/own_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <utility>

#include "harness/base/errors.hpp"
#include "harness/base/files.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".overlap-bench-";

fs::path draft_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format("{}{:08x}{:08x}.tmp", kDraftPrefix, random(), random());
}

bool write_and_sync(const fs::path& path, int mode, std::string_view text) {
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | mode, 0666));
  return file.valid() && file.write_all(text) && fsync(file.get()) == 0;
}

RunError cannot_write(const fs::path& path) {
  return RunError{fmt::format("cannot write {}: {}", path.string(), system_reason())};
}

/// On a full disk the draft would hold the last free blocks.
[[noreturn]] void give_up(const fs::path& path, const fs::path& draft) {
  const int reason = errno;
  unlink(draft.c_str());
  errno = reason;
  throw cannot_write(path);
}

}  // namespace

IsOwn marked_with(std::string_view mark) {
  return [mark](const fs::path& path) {
    std::string start(512, '\0');
    std::ifstream(path).read(start.data(), std::ssize(start));
    return start.find(mark) != std::string::npos;
  };
}

void require_replaceable(const fs::path& path, std::string_view kind, const IsOwn& is_own) {
  std::error_code error;
  const fs::file_status status = symlink_status(path, error);
  if (status.type() == fs::file_type::not_found) return;
  if (error) throw InputError(fmt::format("cannot use {}: {}", path.string(), error.message()));
  if (is_regular_file(status) && (file_size(path, error) == 0 || is_own(path))) return;
  throw InputError(fmt::format(
      "{} {}; remove it, or choose another name", path.string(),
      is_symlink(status) ? "is a link, and overlap-bench writes through none"
                         : fmt::format("exists, and is not {} that overlap-bench wrote", kind)));
}

void replace_file(const fs::path& path, std::string_view text) {
  const fs::path draft = draft_beside(path);
  if (!write_and_sync(draft, O_EXCL, text) || rename(draft.c_str(), path.c_str()) != 0)
    give_up(path, draft);
}

void append_to_file(const fs::path& path, std::string_view text) {
  if (!write_and_sync(path, O_APPEND, text)) throw cannot_write(path);
}

bool is_draft(const fs::path& path) {
  return path.filename().string().starts_with(kDraftPrefix) && path.extension() == ".tmp";
}

GrowingFile::GrowingFile(fs::path path, std::string text)
    : path_(std::move(path)), text_(std::move(text)), draft_(draft_beside(path_)) {
  replace_file(path_, text_);
}

GrowingFile::~GrowingFile() { unlink(draft_.c_str()); }

void GrowingFile::append(std::string_view piece) {
  const std::size_t saved_bytes = text_.size();
  text_ += piece;
  const fs::path draft = std::exchange(draft_, draft_beside(path_));
  if (!write_and_sync(draft, O_APPEND, std::string_view(text_).substr(draft_bytes_)))
    give_up(path_, draft);
  // Where the file system has no hard links, the next draft starts from nothing.
  draft_bytes_ = link(path_.c_str(), draft_.c_str()) == 0 ? saved_bytes : 0;
  if (rename(draft.c_str(), path_.c_str()) != 0) give_up(path_, draft);
}

}  // namespace overlap
