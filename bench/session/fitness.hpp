#pragma once

#include "harness/model/summary.hpp"

// The judgements of `overlap-bench doctor`.
namespace overlap {

enum class Level { ok, skipped, warning, failed };

template <>
inline Names<Level> names() {
  using enum Level;
  return {"level", {{"ok", ok}, {"skipped", skipped}, {"warning", warning}, {"failed", failed}}};
}

struct Finding {
  std::string check;
  Level level = Level::ok;
  std::string detail;
  std::string remedy = {};  // every warning and failure has one
};

using Findings = std::vector<Finding>;

Findings review_hardware(const Machine& machine, BackendKind backend);

/// Variables that void a sweep (failed) or change what it means (warning). `run` applies these too.
Findings review_environment(const Machine& machine, BackendKind backend);

Finding review_transport(const std::vector<std::string>& transports, const Machine& machine);
Finding review_all_reduce(const Summary& summary, int ranks);
/// Takes a case with compute alone, in which any slowdown is noise.
Finding review_noise(const Summary& summary);
Finding review_stamps(double stamp_us, double call_us);

bool any_failed(const Findings& findings);

}  // namespace overlap
