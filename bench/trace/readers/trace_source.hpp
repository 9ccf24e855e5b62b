#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <string>

#include "harness/base/errors.hpp"
#include "harness/base/units.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib names it

namespace overlap {

/// A file of some other kind, as opposed to a trace that is damaged. A folder may hold such files.
class NotATrace : public InputError {
  using InputError::InputError;
};

inline constexpr Bytes kMostTraceBytes = 16 * kGiB;

/// A file's bytes in blocks, unpacked where it is gzipped. Another thread unpacks one block ahead.
class TraceSource {
 public:
  explicit TraceSource(const std::filesystem::path& path);

  /// Appends the next block; false at the end. Throws InputError.
  bool append_to(std::string& text);
  bool is_gzipped() const { return gzipped_; }

 private:
  void read_block();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string block_;
  Bytes unpacked_ = 0;
  bool gzipped_ = false;
  std::future<void> reading_;  // last, so that it is waited for before the rest is destroyed
};

}  // namespace overlap
