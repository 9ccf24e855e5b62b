#pragma once

#include "bench/trace/device_time.hpp"
#include "harness/base/statistics.hpp"

namespace overlap::inline trace {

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
  Estimate alone_us;       // wholly outside NCCL's time
  Estimate overlapped_us;  // at least half inside it
  Estimate slowdown;       // the ratio of their medians; its count is the smaller of theirs
  double lost_us = 0;      // the difference of their medians, for each overlapped launch
  double overlapped_total_us = 0;

  /// A difference is called only on sound evidence.
  Verdict verdict() const {
    return evidence == Evidence::sound ? judge(slowdown) : Verdict::inconclusive;
  }
};

struct KernelStudy {
  std::vector<KernelSlowdown> kernels;  // those that ran both ways
  bool has_nccl = false;
  bool has_shapes = false;
  bool from_nsight = false;
  std::size_t without_launch = 0;  // kernels that are left out
  double compute_us = 0;           // sums over launches
  double overlapped_us = 0;
  double never_alone_us = 0;  // the part of overlapped_us with nothing to compare it with
};

/// Needs Detail::operators.
void add_kernels(KernelStudy& study, const GpuTrace& trace, const std::string& file);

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

}  // namespace overlap::inline trace
