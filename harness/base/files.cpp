#include "harness/base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <fstream>
#include <random>
#include <sstream>
#include <utility>

#include "harness/base/errors.hpp"
#include "harness/base/memory_limits.hpp"

namespace overlap {
namespace {

/// For a file that is not text, given its first bytes.
const char* what_to_do_with(std::string_view start) {
  if (start.starts_with("\x1F\x8B"))
    return "it is packed with gzip; unpack it, or if it is a trace, give it to overlap-bench trace";
  if (start.starts_with("PK\x03\x04"))
    return "it is a zip archive or a workbook; unpack it, or export the sheet as CSV";
  if (start.starts_with("SQLite format 3"))
    return "it is a database; if it is a Nsight Systems export, give it to overlap-bench trace";
  return "it is UTF-16 or binary; save it as UTF-8 text";
}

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

std::string system_reason() { return std::generic_category().message(errno); }

Descriptor::~Descriptor() {
  if (valid()) close(number_);
}

bool Descriptor::write_all(std::string_view text) const {
  std::signal(SIGXFSZ, SIG_IGN);  // so that passing `ulimit -f` is an error with a file's name
  while (!text.empty()) {
    const ssize_t written = write(number_, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

MemoryFile::MemoryFile(std::string_view text) : file_(memfd_create("overlap-bench", 0)) {
  if (!file_.valid() || !file_.write_all(text))
    throw RunError("cannot write a file in memory: " + system_reason());
}

std::string MemoryFile::path() const {
  return fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(),
                     file_.get());
}

std::string MemoryFile::text() const {
  std::ostringstream text;
  text << std::ifstream(path()).rdbuf();
  return text.str();
}

std::string read_text_file(const std::filesystem::path& path, Bytes limit) {
  const auto refuse = [&](std::string_view reason) {
    return InputError(fmt::format("cannot read {}: {}", path.string(), reason));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) throw refuse(system_reason());
  std::string too_long = "it is over the limit of " + format_bytes(limit);
  struct stat status{};
  if (fstat(file.get(), &status) == 0 && static_cast<Bytes>(status.st_size) > limit)
    throw refuse(too_long);
  // A string that grows holds its old text beside room for twice as much.
  if (const Bytes room = memory_share(1) / 4; room < limit) {
    limit = room;
    too_long =
        fmt::format("it is over {} MiB, which is too much for the memory that this process may use",
                    room / kMiB);
  }
  std::string text;
  std::array<char, 64 * kKiB> block{};
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) throw refuse(system_reason());
    const std::string_view piece(block.data(), static_cast<std::size_t>(count));
    if (text.size() + piece.size() > limit)
      throw refuse(too_long);  // a pipe has no size to ask for
    if (piece.find('\0') != std::string_view::npos)
      throw refuse(what_to_do_with(text.empty() ? piece : text));
    text += piece;
  }
  return text;
}

std::string read_first_line(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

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
