#include "harness/core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

#include "harness/core/errors.hpp"

namespace overlap {
namespace {

[[noreturn]] void cannot_write(const std::filesystem::path& path) {
  throw RunError(fmt::format("cannot write {}: {}", path.string(), system_reason()));
}

void write_and_sync(const std::filesystem::path& path, int mode, std::string_view text) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666));
  if (!file.valid() || !file.write_all(text) || fsync(file.get()) != 0) cannot_write(path);
}

}  // namespace

std::string system_reason() { return std::generic_category().message(errno); }

Descriptor::~Descriptor() {
  if (valid()) close(number_);
}

bool Descriptor::write_all(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = write(number_, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

MemoryFile::MemoryFile(std::string_view text) : file_(memfd_create("overlap-bench", 0)) {
  if (!file_.valid() || !file_.write_all(text)) cannot_write("a file in memory");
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
  std::string text;
  std::array<char, 64 * kKiB> block{};
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) throw refuse(system_reason());
    text.append(block.data(), static_cast<std::size_t>(count));
    if (text.size() > limit) throw refuse("it is over the limit of " + format_bytes(limit));
  }
  if (text.find('\0') != std::string::npos) {
    throw refuse("it is UTF-16 or binary; save it as UTF-8 text");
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
  write_and_sync(draft, O_TRUNC, text);
  if (rename(draft.c_str(), path.c_str()) != 0) cannot_write(path);
}

void append_to_file(const std::filesystem::path& path, std::string_view text) {
  write_and_sync(path, O_APPEND, text);
}

}  // namespace overlap
