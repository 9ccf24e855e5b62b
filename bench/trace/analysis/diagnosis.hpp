#pragma once

#include <vector>

#include "bench/trace/analysis/arrivals.hpp"
#include "bench/trace/analysis/device_time.hpp"

namespace overlap {

/// In microseconds.
struct MeanGpu {
  double span = 0, compute = 0, comm = 0, both = 0, exposed = 0, copies = 0, idle = 0;
};

MeanGpu mean_of(const std::vector<TimeSplit>& times);

/// No moment counts for two of them.
enum class LossKind { waiting, exposed_comm, slowed_kernels, copies, host };

inline Names<LossKind> spellings_of(LossKind /*tag*/) {
  using enum LossKind;
  return {"cause",
          {{"waiting", waiting},
           {"exposed-communication", exposed_comm},
           {"slowed-kernels", slowed_kernels},
           {"copies", copies},
           {"host", host}}};
}

struct Loss {
  LossKind kind;
  double time_us;
};

/// What limits a job, by its trace. The times are those of the average GPU.
struct Diagnosis {
  MeanGpu mean;
  std::vector<Loss> losses;  // the largest first
  double waited_us = 0;      // for ranks and stages, also beside compute
  double stage_wait_us = 0;
  double most_gain_us = 0;      // from hiding the exposed communication
  bool may_be_waiting = false;  // much of that, since the traces lack its partners
  bool has_comm = false;
  bool may_miss_comm = false;  // some that looks like it was counted as compute
  bool was_piped = false;      // and so could not be read again for slowed kernels

  double lost_to(LossKind kind) const;
  bool is_worth_naming(double time_us) const;
  /// Kernels lose at most the time that they spend beside communication.
  bool could_slowed_kernels_lead() const;
  /// Whether communication costs enough for a setting to matter.
  bool is_worth_tuning() const;
  /// Keeps the order.
  void add(Loss loss);
};

/// Without slowed kernels, which need the operators.
Diagnosis diagnose(const std::vector<DeviceTime>& devices, const Arrivals& arrivals);

}  // namespace overlap
