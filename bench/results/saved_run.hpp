#pragma once

#include <filesystem>
#include <functional>

#include "bench/page/page_file.hpp"
#include "bench/results/manifest.hpp"

namespace overlap {

inline constexpr const char* kManifestFile = "manifest.json";
inline constexpr const char* kSamplesFile = "samples.csv";
inline constexpr const char* kSummaryFile = "summary.csv";
inline constexpr const char* kTimelinesFile = "timelines.csv";
inline constexpr const char* kBenchmarkFile = "benchmark.json";
inline constexpr const char* kCausesFile = "causes.csv";
inline constexpr const char* kFinalistsFile = "finalists.csv";

struct SavedRun {
  Manifest manifest;
  std::vector<Measurement> finished;
};

/// A case is finished once summary.csv has its row; samples of other cases are a crash's leftovers,
/// and are left out. Throws InputError.
SavedRun read_saved_run(const std::filesystem::path& folder);

/// Throws InputError.
Manifest read_manifest(const std::filesystem::path& folder);

/// Calls `visit` for each row of summary.csv with the case, without its rounds, and a reader of the
/// row's numbers by column. Throws InputError.
using NumberIn = std::function<double(const std::string& column)>;
void for_each_saved_case(
    const std::filesystem::path& folder, const Manifest& manifest,
    const std::function<void(const Measurement&, int rounds, const NumberIn&)>& visit);

std::string samples_header();
std::string samples_rows(const Measurement& measurement, std::size_t first_round = 0);

inline constexpr const char* kTimelinesHeader = "case,lane,begin_us,end_us,rank\n";
std::string timelines_rows(const Measurement& measurement);

}  // namespace overlap
