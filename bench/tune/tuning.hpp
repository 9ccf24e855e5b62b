#pragma once

#include <optional>

#include "bench/policies/buckets.hpp"
#include "bench/results/reported_run.hpp"
#include "harness/contest/factors.hpp"
#include "harness/contest/ranking.hpp"
#include "harness/figures/summary.hpp"

namespace overlap {

struct Finalist : Placing {
  Estimate gain_over_serial;
  Estimate gain_over_default;  // its own framework's, with the variables that the tool was given
  Estimate exposed_us;         // the step less the time that compute and its copies ran
  Estimate efficiency;         // compute alone over the step
  double memory_bytes = kNone;
  double peak_bytes = kNone;
};

/// `none`: there is no verdict. `serial_only`: every candidate that was measured is serial.
enum class Advice { none, serial_only, change, keep_default, other_framework, do_not_overlap };
enum class Bound { compute, link, latency, contention, copies };

inline Names<Bound> spellings_of(Bound /*tag*/) {
  using enum Bound;
  return {"bound",
          {{"compute", compute},
           {"link", link},
           {"latency", latency},
           {"contention", contention},
           {"copies", copies}}};
}

/// It points into the summaries that it was made from.
struct Tuning {
  std::vector<Finalist> finalists;    // the best first
  std::vector<const Summary*> loops;  // with settings that only a hand-written loop can have
  std::size_t favourite = 0;          // the pick, where there is a verdict
  Advice advice = Advice::change;
  Bound bound = Bound::compute;
  SchemeKind framework = kSerial;  // the user's own
  Estimate gain_over_own_default;  // the favourite's; empty if that default was not measured
  bool default_fits = true;        // in the GPU's memory, and in --max-memory
  std::size_t untried = 0;         // candidates that the budget did not reach
  bool tried_a_setting = true;     // false if it reached none but the defaults

  Factors variables;                // that were swept
  Variables environment;            // the default's, which changes none of them
  DataType dtype = DataType::fp32;  // the first that was listed: the default's likewise
  int replicas = 1;                 // the default's

  int replicas_under(SchemeKind policy) const {
    return policy == framework || policy == kSerial ? replicas : 1;
  }
  /// Whether it is its framework's default, with that environment, type and number of replicas.
  bool is_untouched(const Case& item) const {
    return is_default(item) && item.env == environment && item.dtype == dtype &&
           item.scheme.replicas == replicas_under(item.scheme.kind);
  }
  /// The finalist that the user runs now. Null if it was not measured.
  const Summary* by_default() const;
  const Finalist& chosen() const { return finalists[favourite]; }
  /// Null where there is no verdict.
  const Summary* pick() const { return advice == Advice::none ? nullptr : chosen().summary; }
};

Job job_in(const Case& item, const Manifest& manifest);

/// Whether its steps had a forward pass, given or assumed.
bool covers_forward(const Manifest& manifest);

/// Nothing if no candidate was measured.
std::optional<Tuning> judge_candidates(const ReportedRun& run);

/// The pick, as a setting of the user's own framework where that can express it.
SchemeSpec policy_to_set(const Tuning& tuning, const Model& model);

}  // namespace overlap
