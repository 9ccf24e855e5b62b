#include "harness/core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

#include "harness/core/errors.hpp"

namespace overlap {
namespace {

RunError cannot_write(const std::filesystem::path& path) {
  return RunError{fmt::format("cannot write {}: {}", path.string(), system_reason())};
}

Descriptor open_to_write(const std::filesystem::path& path, int mode) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666));
}

bool write_and_sync(const Descriptor& file, std::string_view text) {
  return file.valid() && file.write_all(text) && fsync(file.get()) == 0;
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
  if (!file_.valid() || !file_.write_all(text)) throw cannot_write("a file in memory");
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
  const std::string too_long = "it is over the limit of " + format_bytes(limit);
  struct stat status{};
  if (fstat(file.get(), &status) == 0 && static_cast<Bytes>(status.st_size) > limit)
    throw refuse(too_long);
  std::string text;
  std::array<char, 64 * kKiB> block{};
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) throw refuse(system_reason());
    const std::string_view piece(block.data(), static_cast<std::size_t>(count));
    if (text.size() + piece.size() > limit)
      throw refuse(too_long);  // a pipe has no size to ask for
    if (piece.find('\0') != std::string_view::npos)
      throw refuse("it is UTF-16 or binary; save it as UTF-8 text");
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

void replace_file(const std::filesystem::path& path, std::string_view text) {
  const std::filesystem::path draft = path.string() + ".tmp";
  if (write_and_sync(open_to_write(draft, O_TRUNC), text) &&
      rename(draft.c_str(), path.c_str()) == 0)
    return;
  const int reason = errno;
  unlink(draft.c_str());  // on a full disk it would hold the last free blocks
  errno = reason;
  throw cannot_write(path);
}

void append_to_file(const std::filesystem::path& path, std::string_view text) {
  if (!write_and_sync(open_to_write(path, O_APPEND), text)) throw cannot_write(path);
}

}  // namespace overlap
