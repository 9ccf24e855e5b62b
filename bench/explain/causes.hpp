#pragma once

#include "harness/model/summary.hpp"

namespace overlap::inline explain {

enum class CauseKind { sm, memory, pcie, cpu, clocks, stall, late_start, late_rank, control };
enum class Blame { reproduces, partly, no, skipped };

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

inline Names<Blame> spellings_of(Blame /*tag*/) {
  using enum Blame;
  return {"verdict",
          {{"reproduces", reproduces}, {"partly", partly}, {"no", no}, {"skipped", skipped}}};
}

struct Cause {
  CauseKind kind;
  Blame blame = Blame::skipped;
  std::string detail = {};
  Estimate slowdown = {};  // of compute, by this cause alone
  double lost_us = kNone;
  const Summary* stand_in = nullptr;

  bool is_named() const { return blame == Blame::reproduces || blame == Blame::partly; }
};

/// It points into the summaries that it was made from.
struct Explanation {
  const Summary* real;
  bool slows;  // whether there is a slowdown of compute to explain
  std::vector<Cause> causes;
  Estimate unexplained;  // the real slowdown over that of the load that does most harm
};

/// From the real case, and then its stand-ins, measured in the same rounds.
Explanation find_causes(const std::vector<Summary>& summaries, const RunFacts& facts);

/// The causes that are read from the real collective, with no load in its place.
Cause judge_clocks(const Summary& real, bool slows);
Cause judge_stall(const Summary& real, const Summary* longer);
Cause judge_late_start(const Summary& real);
Cause judge_late_rank(const Summary& real, int ranks);

/// For a cause that does this share of the real harm.
Blame blame_for(double share);

}  // namespace overlap::inline explain
