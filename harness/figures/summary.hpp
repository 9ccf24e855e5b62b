#pragma once

#include "harness/cases/machine.hpp"
#include "harness/figures/figures.hpp"

namespace overlap {

/// What every result of a run shares.
struct RunFacts {
  BackendKind backend = BackendKind::host;
  int ranks = 1;
  std::string processor;
  bool simulated = false;
  bool shared_cores = false;
  bool shared_gpu = false;
  bool checked = true;
  int sms = 0;
  int hosts = 1;
  Environment shell = {};   // that the tool was started with
  std::string python = {};  // that ran its py: kernels, if the user named one
  std::string model = {};   // as the user named it
  Depth depth = Depth::operations;

  /// What stands beside a figure. A simulated one must never pass for a GPU's.
  std::string backend_label() const { return simulated ? "simulated" : name_of(backend); }
};

RunFacts facts_of(const Machine& machine, BackendKind backend, bool checked);

enum class Flag {
  simulated,
  shared_gpu,
  oversubscribed,
  launch_bound,
  blocked,
  diluted,
  stamps,
  late_start,
  throttled,
  loopback,
  unchecked
};

inline Names<Flag> spellings_of(Flag /*tag*/) {
  using enum Flag;
  return {"flag",
          {{"simulated", simulated},
           {"shared-gpu", shared_gpu},
           {"oversubscribed", oversubscribed},
           {"launch-bound", launch_bound},
           {"blocked", blocked},
           {"diluted", diluted},
           {"stamp-sensitive", stamps},
           {"late-start", late_start},
           {"throttled", throttled},
           {"loopback", loopback},
           {"unchecked", unchecked}}};
}

struct Summary {
  Case item;
  Status status = Status::ok;
  std::string reason;
  int calls = 0;
  std::vector<std::string> notes;
  std::vector<Figures> rounds;
  std::vector<Flag> flags;
  std::vector<Timeline> timelines;
  Observed observed;
  Stage stage = Stage::final;
  int buckets = 0;
  std::vector<std::string> throttle;  // the reasons given in at least half of the rounds
  double bytes_sent = kNone;          // to other ranks, in the comm run
  double call_p99_us = kNone;
  double call_max_us = kNone;
  double worst_rank = kNone;
  double worst_rank_slowdown = kNone;
  int method_version = kMethodVersion;
  int repeats = 1;
  bool on_gpu = false;
  Sustained sustained = {};
  Environment shell = {};  // what the tool was started with, of the variables that the case names
  Depth depth = Depth::operations;

  Estimate operator[](Figure figure) const { return estimate_of(rounds, figure); }
  bool has(Flag flag) const;
  Launches launches_of(Figure figure) const { return by_launch(rounds, values_of(rounds, figure)); }
  std::size_t launches() const { return launches_of(&Figures::overlap_us).size(); }
  /// Its rounds were shared with other sizes at most, and so pair with no other setting's.
  bool was_measured_apart() const { return !rounds.empty() && !applies(rounds[0].launch_number); }
  /// A late launch looks like a slow one. Live launching is there to feel the host, and
  /// totals include it as a job would.
  bool is_host_limited() const {
    return has(Flag::launch_bound) && item.launch == LaunchMode::gated &&
           depth == Depth::operations;
  }
  /// A load, or a send to itself, shows harm and says nothing of what overlap gains.
  bool has_stand_in() const { return item.has_load() || has(Flag::loopback); }
  /// Compute and a collective ran, but never at the same time.
  bool missed_each_other() const {
    return item.has_collective() && (*this)[&Figures::coverage].median == 0;
  }
  /// The ratio's verdict, or `inconclusive` where it measures something else.
  Verdict verdict(Figure ratio) const { return verdict((*this)[ratio], ratio); }
  /// The same for a ratio that is formed like that figure.
  Verdict verdict(const Estimate& ratio, Figure like) const;
  /// What keeping it up does to the overlapped or the serial time: exactly 1 where the clock held.
  Estimate sustained_slowdown(Figure time) const;
  double algbw_gb_per_s(double comm_us) const { return bytes_sent / comm_us / 1000; }
  double busbw_gb_per_s(double comm_us, int ranks) const;
};

/// Separated by spaces.
std::string flag_names(const Summary& summary);

/// For cases whose rounds were interleaved.
Estimate paired_ratio(const Summary& over, const Summary& under, Figure figure);

Summary summarise(const Measurement& measurement, const RunFacts& facts);

/// Neighbours that differ in size or pieces alone.
std::vector<std::vector<Summary>> split_into_series(const std::vector<Summary>& summaries);

}  // namespace overlap
