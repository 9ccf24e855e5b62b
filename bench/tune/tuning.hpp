#pragma once

#include <optional>

#include "bench/tune/baseline.hpp"
#include "harness/model/ranking.hpp"
#include "harness/model/summary.hpp"
#include "harness/results/reported_run.hpp"

namespace overlap::inline tune {

struct Standing : Placing {
  Estimate gain_over_serial;
  Estimate
      gain_over_default;  // its own framework's, with the swept variables unset if that was tried
  Estimate exposed_us;    // the step less the time that compute and its copies ran
  Estimate efficiency;    // compute alone over the step
  double memory_bytes = kNone;
};

/// `none`: the pick had no rival. `serial_only`: all its rivals were serial too.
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
  std::vector<Standing> finalists;  // the best first
  std::size_t pick = 0;
  Advice advice = Advice::change;
  Bound bound = Bound::compute;
  PolicyKind framework = kSerial;  // the user's own
  Estimate gain_over_own_default;  // the pick's, over that framework's default

  Variables environment;            // that sets fewest variables, or the first: the default's
  DataType dtype = DataType::fp32;  // the first that was listed: the default's likewise

  /// Whether it is its framework's default, with that environment and type.
  bool is_untouched(const Case& item) const {
    return is_default(item) && item.env == environment && item.dtype == dtype;
  }
  const Standing& picked() const { return finalists[pick]; }
};

/// The first framework that the user named, or serial if there is none.
PolicyKind own_framework(const std::vector<Case>& candidates);

/// What a rank holds of weights, gradients and buffers, where that is known.
double memory_of(const Case& item, const Model& model, int ranks, PolicyKind framework);
double memory_of(const Case& item, const ReportedRun& run);

/// Whether its steps had a forward pass, given or assumed.
bool covers_forward(const Manifest& manifest);

/// Nothing if no candidate was measured.
std::optional<Tuning> judge_candidates(const ReportedRun& run);

/// The pick, as a setting of the user's own framework where that can express it.
PolicySpec policy_to_set(const Tuning& tuning, const Model& model);

}  // namespace overlap::inline tune
