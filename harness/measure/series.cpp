#include "harness/measure/series.hpp"

#include <deque>

#include "harness/base/host_clock.hpp"
#include "harness/cases/axes.hpp"
#include "harness/contest/contest.hpp"
#include "harness/measure/stopping.hpp"
#include "harness/measure/trial.hpp"

namespace overlap {
namespace {

/// The leader's clock decides for all.
int agree_on_rounds(const Group& group, const Method& method, const std::vector<Trial*>& trials,
                    int done, double case_s) {
  int expected = 0;
  if (group.is_leader()) {
    const bool precise = method.rounds == 0 && std::ranges::all_of(trials, [&](const Trial* trial) {
                           return is_precise(trial->result().rounds, method.precision);
                         });
    expected = expected_rounds(method, done, case_s, precise);
  }
  return std::stoi(group.broadcast(std::to_string(expected)));
}

/// Every rank has the same samples, and so draws the same conclusions from these.
std::vector<Summary> summaries_of(const std::vector<Trial*>& trials, int ranks) {
  std::vector<Summary> summaries;
  for (const Trial* trial : trials)
    summaries.push_back(summarise(trial->result(), {.ranks = ranks}));
  return summaries;
}

void drop_clear_losers(std::vector<Trial*>& trials, int ranks) {
  const std::vector<Summary> summaries = summaries_of(trials, ranks);
  for (const Contest& contest : contests_in(summaries)) {
    for (const Summary* loser : clear_losers(contest))
      trials[static_cast<std::size_t>(loser - summaries.data())]->drop();
  }
  std::erase_if(trials, [](const Trial* trial) { return trial->result().stage == Stage::dropped; });
}

/// Wherever a gain will be reported: over serial, or over a rival in these or other processes.
void sustain_contests(const RankContext& context, const Method& method,
                      const std::vector<Trial*>& trials) {
  const std::vector<Summary> summaries = summaries_of(trials, context.group.size());
  const auto trial_of = [&](const Summary* summary) {
    return trials[static_cast<std::size_t>(summary - summaries.data())];
  };
  for (const Contest& contest : contests_in(summaries)) {
    const Summary& best = contest.best();
    const bool meets_serial = contest.gain_over_serial(best).count > 0;
    const bool has_rival = contest.contenders.size() > 1 || method.least_rounds < kLeastRounds;
    if (!best.item.has_compute() || best.is_host_limited() || !(meets_serial || has_rival))
      continue;
    std::vector<BriefRun> runs;
    for (const Placing& each : contest.placings)
      runs.push_back(trial_of(each.summary)->brief_run(&Figures::overlap_us));
    if (meets_serial)
      runs.push_back(trial_of(&contest.fastest_serial())->brief_run(&Figures::serial_us));
    const std::vector<SustainedRun> found = sustain(context, runs);
    if (found.empty()) continue;
    const Estimate serial = meets_serial ? found.back().slowdown : Estimate{};
    for (std::size_t i = 0; i < contest.placings.size(); ++i) {
      trial_of(contest.placings[i].summary)
          ->set_sustained({found[i].slowdown, serial, found[i].clock_mhz});
    }
  }
}

void run_rounds(const RankContext& context, Method method, const std::vector<Trial*>& all,
                const RoundListener& on_round) {
  const Group& group = context.group;
  std::mt19937 order(method.seed);
  std::vector<Trial*> trials = all;
  double case_s = 0;
  // Seldom, since each look is another chance to be wrong. One launch of several shows too little.
  int next_look = method.rounds == 0 && method.least_rounds == kLeastRounds ? kLeastRounds : 0;
  for (int done = 1; !trials.empty(); ++done) {
    const Stopwatch round;
    std::ranges::shuffle(trials, order);
    for (Trial* trial : trials) trial->run_round(order);
    case_s += round.seconds() / static_cast<double>(trials.size());
    if (done == method.sustain_after) {
      const Stopwatch sustaining;
      sustain_contests(context, method, trials);
      method.budget_s -= sustaining.seconds() / static_cast<double>(trials.size());
    }
    const int expected = agree_on_rounds(group, method, trials, done, case_s);
    on_round({done, expected, case_s / done});
    if (done >= expected) break;
    if (done != next_look) continue;
    drop_clear_losers(trials, group.size());
    next_look *= 2;
  }
  for (Trial* trial : all) trial->finish();
}

}  // namespace

std::vector<Measurement> measure_together(const RankContext& context,
                                          const std::vector<Case>& cases, const Method& method,
                                          PilotCalls& pilots, const RoundListener& on_round) {
  std::vector<Measurement> results;
  std::map<std::string, int> sizes;
  for (const Case& item : cases) {
    results.push_back({.item = item, .calls = item.calls});
    ++sizes[series_name(item)];
  }
  std::map<std::string, ArmRunner> executors;
  std::map<std::string, std::vector<const ArmRunner*>> rivals;
  std::deque<Trial> trials;
  std::vector<Trial*> ready;
  for (Measurement& result : results) {
    const std::string series = series_name(result.item);
    try {
      std::vector<const ArmRunner*>& contest = rivals[contest_name(result.item)];
      const auto [place, is_new] = executors.try_emplace(series, context, result.item, contest);
      ArmRunner& runner = place->second;
      if (is_new) contest.push_back(&runner);
      trials.emplace_back(context, method, runner, result).prepare(pilots);
      if (result.status == Status::ok) ready.push_back(&trials.back());
      if (!result.item.has_collective() && runner.load_streams() == 0 && sizes[series] > 1) {
        result.notes.emplace_back("size had no effect: there is no collective");
      }
    } catch (const Unsupported& unsupported) {
      result.status = Status::skipped;
      result.reason = unsupported.what();
    }
  }
  run_rounds(context, method, ready, on_round);
  return results;
}

}  // namespace overlap
