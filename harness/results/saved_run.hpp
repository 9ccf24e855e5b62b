#pragma once

#include <filesystem>

#include "harness/core/sample.hpp"
#include "harness/results/manifest.hpp"

namespace overlap {

inline constexpr const char* kManifestFile = "manifest.json";
inline constexpr const char* kSamplesFile = "samples.csv";
inline constexpr const char* kSummaryFile = "summary.csv";
inline constexpr const char* kBenchmarkFile = "benchmark.json";

struct SavedRun {
  Manifest manifest;
  std::vector<Measurement> finished;
};

/// A case is finished once summary.csv has its row; samples of other cases are a crash's leftovers,
/// and are left out. Throws InputError.
SavedRun read_saved_run(const std::filesystem::path& folder);

std::string samples_header();
std::string samples_rows(const Measurement& measurement);

}  // namespace overlap
