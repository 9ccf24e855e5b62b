#pragma once

#include "bench/trace/analysis/diagnosis.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// One thing that a job loses time to, or that it loses none.
struct Headline {
  std::string sentence;
  std::string advice = {};  // what to look at
  Tone tone = Tone::act;
  bool names_a_rank = false;
};

/// The largest loss first. Never empty.
std::vector<Headline> findings_of(const std::vector<DeviceTime>& devices, const Arrivals& arrivals,
                                  const Diagnosis& diagnosis);

/// How much communication is exposed, and how much is hidden.
std::string overlap_line(const std::vector<DeviceTime>& devices, const Diagnosis& diagnosis);

/// Empty unless the ranks' arrivals could be compared.
std::string waiting_line(const Arrivals& arrivals, const Diagnosis& diagnosis);

/// Empty unless slowed kernels could be the largest loss, and were not measured.
std::string slowed_kernels_line(const Diagnosis& diagnosis);

/// Names what looks like communication and was not counted.
std::vector<std::string> uncounted_lines(const std::vector<DeviceTime>& devices);

}  // namespace overlap
