#pragma once

#include "bench/trace/analysis/device_time.hpp"
#include "harness/cases/collectives.hpp"

namespace overlap {

struct CallTotals {
  double count = 0;
  double time_us = 0;
  double exposed_us = 0;
};

/// The collectives of one kind and size, on the average GPU of those that ran any. Uneven
/// all-to-alls are one kind, and have the mean size.
struct CollectiveTime {
  TracedMessage message;
  std::size_t gpus = 0;
  std::int64_t blocks = 0;  // the most
  Bytes least_bytes = kMostBytes, most_bytes = 0;
  double sum_of_bytes = 0;
  CallTotals all;
  CallTotals per_step;       // not a number without steps
  double median_us = kNone;  // on the GPU where it is least, which waited least for the others

  double busbw_gb_per_s() const;
};

/// The most exposed, over all GPUs, first.
std::vector<CollectiveTime> collective_times(const std::vector<DeviceTime>& devices);

/// Nothing for a collective that `run` does not have.
std::optional<CollectiveKind> runnable_kind(const TracedMessage& message);

/// The flags of `run` and `explain` that send such a message, each after a space.
std::string message_flags(const TracedMessage& message);

/// For a table: "25M". To three digits, where format_bytes is exact.
std::string rounded_bytes(Bytes bytes);
/// For a sentence: "25 MiB".
std::string size_words(Bytes bytes);
/// "all-reduce of 25M".
std::string message_text(const TracedMessage& message);
/// "all-reduce of 25 MiB".
std::string message_words(const TracedMessage& message);

}  // namespace overlap
