#pragma once

#include <map>
#include <optional>
#include <string>

#include "bench/trace/events/spans.hpp"
#include "harness/base/names.hpp"
#include "harness/base/units.hpp"

// The timeline of a communication library: tensors passing through stages, and no compute.
namespace overlap {

/// `whole` spans a tensor's other stages.
enum class StageKind { communication, negotiation, queueing, copy, setup, other, whole };

inline Names<StageKind> spellings_of(StageKind /*tag*/) {
  using enum StageKind;
  return {"kind of stage",
          {{"communication", communication},
           {"negotiation", negotiation},
           {"queueing", queueing},
           {"copy", copy},
           {"setup", setup},
           {"other", other},
           {"whole", whole}}};
}

struct StageSpans {
  StageKind kind = StageKind::other;
  std::size_t count = 0;  // times begun, however many partitions the tensor has
  std::vector<Span> spans;
};

struct TensorTimeline {
  std::string name;
  std::optional<Bytes> bytes;
  std::size_t partitions = 1;
  std::map<std::string, StageSpans, std::less<>> stages;
};

/// Horovod's record of which rank was ready last.
struct Negotiations {
  std::size_t all = 0;
  std::size_t marked = 0;  // with the ranks' arrivals, which the response cache leaves out
  bool marks_several_steps = false;
  std::map<int, std::size_t>
      late;  // for each rank, those that it alone ended, a cycle or more after the rest
};

struct CommTimeline {
  std::string library;
  std::optional<int> rank;
  std::vector<TensorTimeline> tensors;
  Negotiations negotiations;
  std::vector<std::string> notes;
};

struct StageTime {
  std::string stage;
  StageKind kind = StageKind::other;
  std::size_t count = 0;
  double time_us = 0;   // a union, so gaps are left out and partitions count once
  double share_us = 0;  // of the stage's time: fused tensors divide it
};

struct TensorTime {
  std::string name;
  std::optional<Bytes> bytes;
  std::size_t partitions = 1;
  std::map<StageKind, double> kinds_us;
  double comm_share_us = 0;
  std::vector<StageTime> stages;
};

struct TimelineSummary {
  std::string file;
  std::string library;
  std::optional<int> rank;
  double span_us = 0;
  std::map<StageKind, double> kinds_us;         // unions over all tensors
  std::map<StageKind, double> without_comm_us;  // the part with no communication in flight
  std::vector<StageTime> stages;
  std::vector<TensorTime> tensors;  // in the order in which they first became ready
  Negotiations negotiations;
};

TimelineSummary summarise_timeline(CommTimeline timeline, const std::string& file);

struct LateRank {
  int rank;
  std::size_t last_in;
  std::size_t negotiations;
};

/// Whether the marks cover enough of the job to show a straggler.
bool can_show_straggler(const Negotiations& negotiations);
/// The rank that was late in over two thirds of the marked negotiations.
std::optional<LateRank> usually_last(const Negotiations& negotiations);

}  // namespace overlap
