#include "bench/tune/search.hpp"

#include <fmt/format.h>

#include <random>
#include <set>

#include "bench/tune/race.hpp"
#include "bench/tune/replay.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/base/host_clock.hpp"
#include "harness/base/sort_by.hpp"
#include "harness/figures/figures.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/measure/reduce_round.hpp"
#include "harness/measure/sustain.hpp"

namespace overlap {
namespace {

/// Only these rounds of a finalist also run its collectives alone and, on a GPU, its detailed step.
constexpr std::size_t kDetailedRounds = 3;
constexpr int kFinalRehearsals = 3;
/// The favourite's runs in the first round, which show the noise.
constexpr std::size_t kRepeats = 4;
/// The race ends after this many steps, or three for each racer. The final settles what is left.
constexpr std::size_t kLeastRaceSteps = 40;
/// Many finalists that will not settle are near-equals, and share the rounds of five.
constexpr std::size_t kMostFinalSteps = 5 * std::size_t{kMostFinalRounds};

struct Entrant {
  Measurement* result;
  Script script = {};
  std::vector<Timeline> stamped_runs = {};
  double predicted_us = kNone;
};

using Field = std::vector<Entrant*>;
using RunsAlone = std::vector<std::pair<std::pair<KernelOptions, TrainingStep>, Timeline>>;

bool is_out(const Entrant* entrant) {
  return entrant->result->status != Status::ok || entrant->result->stage != Stage::final;
}

RoundTimes step_times(const Field& field) {
  RoundTimes times;
  for (const Entrant* entrant : field) {
    times.push_back(sustained_times(
        {.rounds = figures_of(entrant->result->rounds), .sustained = entrant->result->sustained}));
  }
  return times;
}

class Searcher {
 public:
  Searcher(const RankContext& context, const Method& method, const Plan& plan,
           const std::vector<Case>& candidates, const SearchListener& on_progress)
      : context_(context),
        method_(method),
        on_progress_(on_progress),
        order_(method.seed),
        replay_(context, plan, candidates.front()),
        own_framework_(own_framework(plan.cases)) {}

  void run(Search& search) {
    std::vector<Entrant> all;
    for (Measurement& result : search.candidates) all.push_back({&result});
    set_up(search.candidates);
    spent_ = {};
    Field racers;
    for (Entrant& entrant : all) {
      const Case& item = entrant.result->item;
      const PolicyKind kind = item.policy.kind;
      const bool is_baseline = is_default(item) && (kind == kSerial || kind == own_framework_);
      if (!is_baseline) racers.push_back(&entrant);
    }
    if (!method_.exhaustive && racers.size() > kFinalists) race(racers);
    run_final(finalists_of(all));
    search.layer_us = replay_.layers().layer_us();
    search.notes = replay_.layers().notes();
    if (missing_s_ > 0) {
      search.notes.push_back(
          fmt::format("The budget ran out before the search was done. About --budget {:.0f}m would "
                      "settle more.",
                      std::ceil((method_.budget_s + missing_s_) / 60)));
    }
  }

 private:
  /// Those still in, and the defaults of their frameworks.
  static Field finalists_of(std::vector<Entrant>& all) {
    std::vector<Case> defaults;
    for (const Entrant& entrant : all) {
      if (!is_out(&entrant))
        defaults.push_back(baseline_of(entrant.result->item, entrant.result->item.policy.kind));
    }
    Field field;
    for (Entrant& entrant : all) {
      if (!is_out(&entrant) || std::ranges::count(defaults, entrant.result->item) > 0)
        field.push_back(&entrant);
    }
    return field;
  }

  /// Communicators and kernels take seconds to make and to connect, which is no part of the budget.
  void set_up(const std::vector<Measurement>& candidates) {
    std::set<std::pair<int, KernelOptions>> done;
    for (Measurement trial : candidates) {
      Entrant entrant{&trial};
      if (done.emplace(trial.item.max_ctas, trial.item.kernel).second) prepare(entrant, 0);
    }
  }

  /// The leader's clock decides for all.
  bool has_spent(double share) {
    const bool over = method_.budget_s > 0 && spent_.seconds() > share * method_.budget_s;
    return context_.group.any(context_.group.is_leader() && over);
  }

  static void skip(Entrant& entrant, const std::string& reason) {
    entrant.result->status = Status::skipped;
    entrant.result->reason = reason;
  }

  bool prepare(Entrant& entrant, int rehearsals) {
    try {
      entrant.script =
          replay_.write_script(entrant.result->item, rehearsals, entrant.result->notes);
      entrant.result->buckets = static_cast<int>(entrant.script.step.reductions());
      return true;
    } catch (const Unsupported& unsupported) {
      skip(entrant, unsupported.what());
      return false;
    }
  }

  /// Where the budget is short, the likeliest get their turn.
  void order_by_prediction(Field& field) const {
    for (Entrant* entrant : field) {
      try {
        entrant->predicted_us = replay_.predict_us(entrant->result->item);
      } catch (const Unsupported& unsupported) {
        skip(*entrant, unsupported.what());
      }
    }
    std::erase_if(field, is_out);
    sort_by(field, &Entrant::predicted_us);
  }

  double step_us(const Entrant& entrant) const {
    return replay_.measure(entrant.script, StepArm::step, Timing::at_ends).end_us();
  }

  /// Returns whether the race's half of the budget ran out.
  bool race_round(const Field& field, int round) {
    bool is_over = false;
    for (Entrant* entrant : field) {
      on_progress_(fmt::format("race, round {}, {}", round, counted(field.size(), "candidate")));
      is_over = is_over || has_spent(0.5);
      if (is_over && round == 1) skip(*entrant, kHadNoTurn);
      if (is_over || (round == 1 && !prepare(*entrant, 0))) continue;
      const Sample sample{.overlap_us = step_us(*entrant)};
      entrant->result->rounds.push_back(gather_samples(context_.group, sample));
    }
    return is_over;
  }

  std::vector<double> repeat(Entrant* entrant) {
    std::vector<double> times_us = step_times({entrant}).front();
    while (times_us.size() < kRepeats && !has_spent(0.5))
      times_us.push_back(largest_over_ranks(context_.group, step_us(*entrant)));
    return times_us;
  }

  void race(Field field) {
    const std::size_t most_steps = std::max(kLeastRaceSteps, 3 * field.size());
    order_by_prediction(field);
    std::vector<double> repeats_us;
    std::size_t steps = 0;
    bool last_round = false;
    for (int round = 1; field.size() > kFinalists && !last_round; ++round) {
      if (round > 1) std::ranges::shuffle(field, order_);
      const bool is_cut_short = race_round(field, round);
      // The race gets half of what is added to the budget.
      if (is_cut_short)
        missing_s_ = 2e-6 * field.back()->predicted_us * static_cast<double>(most_steps - steps);
      steps += field.size();
      last_round = is_cut_short || steps + field.size() > most_steps;
      std::erase_if(field, is_out);
      if (field.empty()) return;
      if (round == 1) repeats_us = repeat(field.front());
      RaceEvidence evidence{step_times(field), {}, repeats_us};
      for (const Entrant* entrant : field) evidence.predicted_us.push_back(entrant->predicted_us);
      const std::vector<Stage> stages = judge_race(evidence, last_round);
      for (std::size_t i = 0; i < field.size(); ++i) field[i]->result->stage = stages[i];
      std::erase_if(field, is_out);
    }
  }

  void run_final(Field finalists) {
    for (Entrant* entrant : finalists)
      *entrant->result = {.item = entrant->result->item};  // what chose them must not judge them
    std::erase_if(finalists,
                  [&](Entrant* entrant) { return !prepare(*entrant, kFinalRehearsals); });
    const int most = method_.rounds > 0 ? method_.rounds : kMostFinalRounds;
    const bool is_capped = method_.rounds == 0 && !method_.exhaustive;
    std::size_t steps = 0;
    Field field = finalists;
    for (int round = 1; round <= most && !field.empty(); ++round) {
      on_progress_(fmt::format("final, round {}, {}", round, counted(field.size(), "candidate")));
      const Stopwatch this_round;
      run_round(field);
      const double round_s = this_round.seconds();
      if (round == method_.sustain_after) sustain_steps(field);
      steps += field.size();
      if (is_capped && round >= kLeastRounds && steps >= kMostFinalSteps) break;
      if (method_.rounds == 0) retire_settled(field, finalists.size());
      // A search without a verdict would have been for nothing.
      if (round >= kLeastRounds && round < most && !field.empty() && has_spent(1)) {
        missing_s_ += spent_.seconds() - method_.budget_s + round_s * (most - round);
        break;
      }
    }
    for (Entrant* entrant : finalists) {
      entrant->result->timelines = gather_typical_runs(context_.group, entrant->stamped_runs);
      if (!method_.check) continue;
      if (const std::string error = replay_.find_error(entrant->script); !error.empty())
        fail_case(*entrant->result, error);
    }
  }

  void sustain_steps(const Field& field) const {
    on_progress_(fmt::format("sustained runs, {}", counted(field.size(), "candidate")));
    const RoundTimes times = step_times(field);
    const std::vector<std::size_t> order = fastest_first(times);
    std::vector<BriefRun> runs;
    for (const std::size_t i : order) {
      const Script* const script = &field[i]->script;
      runs.push_back(
          {median(times[i]), [this, script] { replay_.warm_up(*script); },
           [this, script] { return replay_.measure(*script, StepArm::step, Timing::at_ends); }});
    }
    const std::vector<SustainedRun> found = sustain(context_, runs);
    for (std::size_t i = 0; i < found.size(); ++i)
      field[order[i]]->result->sustained = {.overlap = found[i].slowdown,
                                            .clock_mhz = found[i].clock_mhz};
  }

  /// The user's default stays to the end, since the pick must be shown to beat it, and the pick
  /// need not be this round's leader.
  void retire_settled(Field& field, std::size_t finalists) const {
    const RoundTimes times = step_times(field);
    const std::vector<bool> done = settled(times, method_.precision, finalists);
    const std::vector<double>& leader = times[leader_of(times)];
    Field staying;
    for (std::size_t i = 0; i < field.size(); ++i) {
      const Case& item = field[i]->result->item;
      if (method_.exhaustive || (is_default(item) && item.policy.kind == own_framework_) ||
          judge(estimate(paired_ratios(times[i], leader), finalists)) != Verdict::above)
        staying.push_back(field[i]);
    }
    field = std::ranges::count(done, false) == 0 ? Field{} : staying;
  }

  /// Candidates with the same compute share a run.
  Timeline run_alone(const Script& script, RunsAlone& runs) const {
    const RunsAlone::value_type::first_type work{script.item.kernel, compute_alone(script.step)};
    const auto known = std::ranges::find(runs, work, &RunsAlone::value_type::first);
    if (known != runs.end()) return known->second;
    return runs.emplace_back(work, replay_.measure(script, StepArm::compute, Timing::at_ends))
        .second;
  }

  void run_round(Field field) {
    std::ranges::shuffle(field, order_);
    RunsAlone alone;
    std::vector<Sample> samples;
    std::vector<MessageTimes> messages;
    std::map<DataType, double> serial_us;
    for (Entrant* entrant : field) {
      const Script& script = entrant->script;
      const bool detailed = entrant->result->rounds.size() < kDetailedRounds;
      RoundRuns runs{.compute = {run_alone(script, alone)}};
      runs.overlap.plain = replay_.measure(script, StepArm::step,
                                           events_cost_ ? Timing::at_ends : Timing::every_launch);
      if (detailed) runs.comm.plain = replay_.measure(script, StepArm::comm, Timing::at_ends);
      if (detailed || !events_cost_) {
        runs.overlap.detailed = events_cost_
                                    ? replay_.measure(script, StepArm::step, Timing::every_launch)
                                    : runs.overlap.plain;
        entrant->stamped_runs.push_back(runs.overlap.detailed);
      }
      samples.push_back(reduce_step(runs, entrant->stamped_runs.back()));
      messages.push_back(message_times(runs.overlap.detailed));
      if (script.item == baseline_of(script.item, kSerial))
        serial_us[script.item.dtype] = samples.back().overlap_us;
    }
    for (std::size_t i = 0; i < field.size(); ++i) {
      samples[i].serial_us =
          serial_us.try_emplace(field[i]->script.item.dtype, kNone).first->second;
      samples[i].launch_number = method_.launch_number;
      field[i]->result->rounds.push_back(gather_samples(context_.group, samples[i], messages[i]));
    }
  }

  Stopwatch spent_;
  RankContext context_;
  const Method& method_;
  const SearchListener& on_progress_;
  std::mt19937 order_;
  Replay replay_;
  PolicyKind own_framework_;
  bool events_cost_ = context_.backend.traits().events_cost_time;
  double missing_s_ = 0;  // from the budget, by a rough estimate
};

}  // namespace

Search search_settings(const RankContext& context, const Plan& plan,
                       const std::vector<Case>& candidates, const Method& method,
                       const SearchListener& on_progress) {
  Search search;
  for (const Case& item : candidates) search.candidates.push_back({.item = item});
  Searcher(context, method, plan, candidates, on_progress).run(search);
  return search;
}

}  // namespace overlap
