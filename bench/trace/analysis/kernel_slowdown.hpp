#pragma once

#include <array>
#include "bench/trace/analysis/device_time.hpp"
#include "bench/trace/analysis/replica.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {

/// How far a slowdown can be trusted, best first.
enum class Evidence { sound, few_samples, no_shapes };

inline Names<Evidence> spellings_of(Evidence /*tag*/) {
  using enum Evidence;
  return {"evidence", {{"sound", sound}, {"few-samples", few_samples}, {"no-shapes", no_shapes}}};
}

/// The launches on one GPU with the same kernel, geometry, operator and input shapes.
struct KernelSlowdown {
  DeviceLabel label;
  std::string kernel, geometry, op, shapes;
  Evidence evidence = Evidence::sound;
  Estimate alone_us;       // wholly outside communication
  Estimate overlapped_us;  // at least half inside it
  Estimate slowdown;       // the ratio of their medians; its count is the smaller of theirs
  double lost_us = 0;      // the difference of their medians, for each overlapped launch
  double overlapped_total_us = 0;
  bool alone_from_baseline = false;
  TracedCollective beside = {};  // of the kind and size that it met for longest
  std::optional<Replica> replica = {};

  /// A difference is called only on sound evidence.
  Verdict verdict() const {
    return evidence == Evidence::sound ? judge(slowdown) : Verdict::inconclusive;
  }
};

/// The kernels that ran alone in another profile of the same work.
struct AloneTimes {
  std::map<std::array<std::string, 4>, std::vector<double>>
      times_us;  // by what a KernelSlowdown shares
  double rounding_us = 0;
  std::string gpu;
};

/// Needs Detail::operators.
void add_alone_times(AloneTimes& baseline, const GpuTrace& trace, const DeviceLabel& label);

struct KernelStudy {
  std::optional<AloneTimes> baseline;
  double alone_here_us =
      0;  // kernels that ran alone in both profiles, and those at the baseline's pace
  double alone_there_us = 0;
  std::vector<KernelSlowdown> kernels;  // those that ran both ways
  bool has_shapes = false;
  std::size_t without_launch = 0;  // kernels that are left out
  double compute_us = 0;           // sums over launches
  double overlapped_us = 0;
  double never_alone_us = 0;  // the part of overlapped_us with nothing to compare it with
};

/// For one GPU of a trace with Detail::operators. Throws InputError for a baseline of another GPU.
void add_kernels(KernelStudy& study, const GpuTrace& trace, const DeviceTime& time);

/// By evidence, then by time lost.
void rank_kernels(KernelStudy& study);

/// What a ranked study shows as a whole. It points into the study.
struct Losses {
  std::vector<const KernelSlowdown*> slowed;  // the worst first
  double lost_us = 0;
  double judged_us = 0;       // of the overlapped compute, on sound evidence
  bool says_nothing = false;  // none is slower, but too little was judged to clear NCCL
  bool covers_all = false;
};
Losses losses_of(const KernelStudy& study);

}  // namespace overlap
