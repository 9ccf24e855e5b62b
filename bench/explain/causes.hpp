#pragma once

#include "bench/results/reported_run.hpp"
#include "harness/figures/summary.hpp"

namespace overlap {

enum class CauseKind { sm, memory, pcie, cpu, clocks, stall, late_start, late_rank, control };
enum class CauseVerdict { reproduces, partly, no, skipped };

inline Names<CauseKind> spellings_of(CauseKind /*tag*/) {
  using enum CauseKind;
  return {"cause",
          {{"sm", sm},
           {"memory", memory},
           {"pcie", pcie},
           {"cpu", cpu},
           {"clocks", clocks},
           {"stall", stall},
           {"late-start", late_start},
           {"late-rank", late_rank},
           {"control", control}}};
}

inline Names<CauseVerdict> spellings_of(CauseVerdict /*tag*/) {
  using enum CauseVerdict;
  return {"verdict",
          {{"reproduces", reproduces}, {"partly", partly}, {"no", no}, {"skipped", skipped}}};
}

/// What a verdict rests on. sentences.cpp puts it in English.
enum class Grounds {
  // Of any cause.
  shared_gpu,
  host_limited,
  few_rounds,
  // Of a load in the collective's place.
  load_ran,
  load_not_run,
  load_host_limited,
  harm_unknown,
  too_noisy,
  weak_load,
  other_path,
  holds_no_sm,
  // Of the clocks.
  no_clocks,
  clocks_read,
  clocks_unsettled,
  // Of a stall.
  nothing_overlapped,
  no_stall,
  no_longer_run,
  longer_run,
  // Of a late start.
  no_nccl_kernel,
  prompt_start,
  start_delayed,
  // Of a late rank.
  one_rank,
  neighbours_only,
  nobody_late,
  busy_expert,
  last_to_start,
  last_to_arrive
};

struct Cause {
  CauseKind kind;
  CauseVerdict verdict;
  Grounds grounds;
  Estimate slowdown = {};  // of compute, by this cause alone
  double lost_us = kNone;
  const Summary* load_case = nullptr;
  const Summary* reference = nullptr;  // the load that moves no data, or the longer collective
  double needed = kNone;               // of a load that fell short, in its unit
  double reached = kNone;
  double rank = kNone;  // that is late

  bool is_named() const {
    return verdict == CauseVerdict::reproduces || verdict == CauseVerdict::partly;
  }
};

/// Whether the cause is sized against the real slowdown. The others are symptoms beside it.
bool is_share_of_the_slowdown(CauseKind kind);

/// It points into the summaries that it was made from.
struct Explanation {
  const Summary* real;
  bool slows;  // whether there is a slowdown of compute to explain
  std::vector<Cause> causes;
  Estimate unexplained;  // the real slowdown over that of the load that does most harm

  /// Null unless that cause was named.
  const Cause* named(CauseKind kind) const;
  /// The named causes that are a share of the slowdown, the weightiest first.
  std::vector<const Cause*> culprits() const;
};

/// Whether the kernel stalls, and is of a kind whose blocks must all run at the same time.
bool waits_for_every_sm(const Summary& real);

/// The case that a run of `explain` explains: the one that it did not add itself. Throws
/// InputError.
const Summary& real_case(const ReportedRun& run);

/// `real` is one of the `summaries`, and the others are its loads and controls, measured in the
/// same rounds.
Explanation find_causes(const Summary& real, const std::vector<Summary>& summaries,
                        const RunFacts& facts);
inline Explanation find_causes(const ReportedRun& run) {
  return find_causes(real_case(run), run.summaries, facts_of(run.manifest));
}

// The causes that are read from the real collective, with no load in its place.

/// The clock follows the power drawn over this long, so after shorter runs it is the same after
/// each.
inline constexpr double kClockSettlingUs = 200'000;

}  // namespace overlap
