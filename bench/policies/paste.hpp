#pragma once

#include <fmt/format.h>
#include "bench/policies/frameworks.hpp"

namespace overlap {

// What the files of frameworks/ write their lines to paste with.

/// What was measured, in the terms that the frameworks' settings use.
struct Choice {
  SchemeSpec given;
  SchemeSpec applied;
  Job job;
  const Model& model;

  Bytes elements(Bytes bytes) const { return bytes / element_bytes(job.dtype); }
  /// Horovod, BytePS and XLA see a gradient only after its cast, and count those bytes.
  Bytes bytes_sent() const { return job.is_halved() ? applied.bucket / 2 : applied.bucket; }
  bool is_default_size() const { return given.bucket == 0; }
  bool is_default_bytes_sent() const { return is_default_size() && !job.is_halved(); }
};

inline std::string keep_default(std::string_view setting) {
  return fmt::format("# keep the default: leave {} unset", setting);
}

template <typename Value>
std::string variable(std::string_view name, Value value, bool is_default) {
  return is_default ? keep_default(name) : fmt::format("export {}={}", name, value);
}

}  // namespace overlap
