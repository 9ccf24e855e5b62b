#include "harness/base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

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

}  // namespace overlap
