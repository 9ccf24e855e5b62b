#include "harness/measure/series.hpp"

#include <fmt/format.h>

#include <random>

#include "harness/analysis/reduce_round.hpp"
#include "harness/analysis/stopping.hpp"
#include "harness/core/axes.hpp"

namespace overlap {
namespace {

// Shorter pulses would be mostly launch gaps, and would take the host away from enqueuing the work.
constexpr Bytes kLeastPulseBytes = 4 * kMiB;
constexpr Bytes kMostPulseBytes = kGiB;

class SeriesRun {
 public:
  SeriesRun(const Bench& bench, const Method& method, std::vector<Measurement>& results)
      : bench_(bench),
        method_(method),
        first_(results.front().item),
        executor_(bench, first_),
        whole_(messages_of(first_.total)),
        order_(method.seed) {
    for (Measurement& result : results) trials_.push_back({&result, {}});
  }

  void prepare(PilotCalls& pilots) {
    executor_.warm_up({.calls = first_.has_compute() ? 1 : 0, .messages = whole_});
    if (first_.has_compute()) calls_ = first_.calls;
    if (first_.has_compute() && calls_ == kAutoCalls) {
      const std::string key = pilot_key(first_);
      if (!pilots.contains(key)) pilots[key] = run_pilot(bench_, executor_, whole_);
      calls_ = pilots[key];
    }
    for (Trial& trial : trials_) prepare(trial);
    std::erase_if(trials_, [](const Trial& trial) { return trial.result->status != Status::ok; });
  }

  void run_rounds(const RoundListener& on_round) {
    const auto started = std::chrono::steady_clock::now();
    for (int done = 1; !trials_.empty(); ++done) {
      std::ranges::shuffle(trials_, order_);
      for (Trial& trial : trials_) trial.result->rounds.push_back(run_round(trial));
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started;
      const int expected = agree_on_rounds(done, spent.count());
      on_round(done, expected);
      if (done >= expected) break;
    }
    for (Trial& trial : trials_) {
      std::ranges::sort(trial.overlap_runs, {}, &Timeline::end_us);
      trial.result->timeline = trial.overlap_runs[trial.overlap_runs.size() / 2];
      if (!method_.check) continue;
      executor_.set_label(case_name(trial.result->item));
      executor_.poison_outputs();
      executor_.measure(trial.overlap, Stamps::at_ends, "checked");
      check_outputs(trial);
    }
  }

 private:
  struct Trial {
    Measurement* result;
    Work overlap;
    std::vector<Timeline> overlap_runs = {};
  };

  std::vector<Message> messages_of(Bytes size) const {
    return cut_messages(first_.collective, size, first_.total, bench_.group.size());
  }

  void prepare(Trial& trial) {
    Measurement& result = *trial.result;
    const Case& item = result.item;
    Work& work = trial.overlap;
    work = {.calls = calls_, .messages = messages_of(item.size), .release = item.release};
    if (item.has_collective() && work.messages.empty()) {
      result.status = Status::skipped;
      result.reason = "the size leaves each rank less than 16 bytes";
      return;
    }
    result.calls = calls_;
    result.notes = executor_.notes();
    executor_.set_label(case_name(item));
    if (method_.check) executor_.poison_outputs();
    executor_.warm_up(work);
    if (method_.check) check_outputs(trial);

    work.loaded = item.has_load();
    work.load_lanes = executor_.load_lanes();
    if (work.load_lanes == 0) {
      if (!item.has_collective() && trials_.size() > 1)
        result.notes.emplace_back("size had no effect: there is no collective");
      return;
    }
    work.pulse_bytes = std::clamp(item.size, kLeastPulseBytes, kMostPulseBytes);
    if (work.pulse_bytes != item.size && !item.has_collective()) {
      result.notes.push_back(fmt::format("size had no effect: a load's pulses are from {} to {}",
                                         format_bytes(kLeastPulseBytes),
                                         format_bytes(kMostPulseBytes)));
    }
    executor_.warm_up({.loaded = true,
                       .load_lanes = work.load_lanes,
                       .pulses = 1,
                       .pulse_bytes = work.pulse_bytes});
    if (!fit_pulses(bench_.group, executor_, work)) {
      result.notes.emplace_back(
          "the work outlasted even the longest load, so its slowdown is a lower bound");
    }
  }

  void check_outputs(const Trial& trial) {
    const std::string error = executor_.find_error(trial.overlap);
    if (error.empty()) return;
    trial.result->status = Status::failed;
    trial.result->reason = error;
    trial.result->rounds.clear();  // times of wrong work are not results
    trial.result->timeline = {};
  }

  Round run_round(Trial& trial) {
    executor_.set_label(case_name(trial.result->item));
    RoundRuns runs;
    struct Run {
      const char* arm;
      Work work;
      Stamps stamps;
      ArmRuns* into;
    };
    std::vector<Run> order = {
        {"serial", {.calls = calls_, .messages = whole_}, Stamps::at_ends, &runs.serial}};
    const auto add = [&](const char* arm, const Work& work, ArmRuns& into) {
      if (work.calls == 0 && work.messages.empty()) return;
      order.push_back({arm, work, Stamps::every_launch, &into});
      if (stamps_cost_) order.push_back({arm, work, Stamps::at_ends, &into});
    };
    add("compute", {.calls = calls_}, runs.compute);
    add("comm", {.messages = trial.overlap.messages}, runs.comm);
    add("overlap", trial.overlap, runs.overlap);

    std::ranges::shuffle(order, order_);
    for (const Run& run : order) {
      // So that the cache does not depend on which arm came before.
      if (run.work.calls > 0) executor_.warm_up({.calls = 1});
      const Timeline timeline = executor_.measure(run.work, run.stamps, run.arm);
      if (run.stamps == Stamps::every_launch) run.into->stamped = timeline;
      if (run.stamps == Stamps::at_ends || !stamps_cost_) run.into->plain = timeline;
    }
    trial.overlap_runs.push_back(runs.overlap.stamped);
    return gather(reduce_round(runs, trial.overlap.messages));
  }

  Round gather(const Sample& mine) const {
    Round round;
    for (const std::string& line : bench_.group.all_gather(join(sample_cells(mine), ","))) {
      round.push_back(sample_from_cells(split(line, ',')));
    }
    return round;
  }

  /// The leader's clock decides for all.
  int agree_on_rounds(int done, double spent_s) const {
    int expected = 0;
    if (bench_.group.is_leader()) {
      const bool precise =
          method_.rounds == 0 && std::ranges::all_of(trials_, [&](const Trial& trial) {
            return is_precise(trial.result->rounds, method_.precision);
          });
      expected =
          expected_rounds(method_, done, spent_s / static_cast<double>(trials_.size()), precise);
    }
    return std::stoi(bench_.group.broadcast(std::to_string(expected)));
  }

  Bench bench_;
  Method method_;
  Case first_;
  Executor executor_;
  std::vector<Message> whole_;  // the serial arm's one collective
  std::mt19937 order_;
  bool stamps_cost_ = bench_.backend.traits().stamps_cost_time;
  int calls_ = 0;
  std::vector<Trial> trials_;
};

}  // namespace

std::vector<Measurement> measure_series(const Bench& bench, const std::vector<Case>& series,
                                        const Method& method, PilotCalls& pilots,
                                        const RoundListener& on_round) {
  std::vector<Measurement> results;
  for (const Case& item : series) results.push_back({.item = item, .calls = item.calls});
  try {
    SeriesRun run(bench, method, results);
    run.prepare(pilots);
    run.run_rounds(on_round);
  } catch (const Unsupported& unsupported) {
    for (Measurement& result : results) {
      result.status = Status::skipped;
      result.reason = unsupported.what();
    }
  }
  return results;
}

}  // namespace overlap
