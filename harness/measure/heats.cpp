#include "harness/measure/heats.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

// In standard errors. A racer is tested in every round, and the leader has been lucky.
constexpr double kClearlySlower = 3;
constexpr double kNoFaster = 2;

// One run can be disturbed by far more than the noise seen so far. So alone it must lose by a
// wide margin, or by a fair one with the prediction against it too.
constexpr double kHopeless = 2;
constexpr double kFairMargin = 1.15;
constexpr double kPredictedLoss = 1.05;

std::vector<double> logs_of(std::span<const double> times_us) {
  std::vector<double> logs;
  for (const double time_us : times_us) logs.push_back(std::log(time_us));
  return logs;
}

/// Of the rounds that all have run, less each round's mean: a slow round counts against no one.
RoundTimes logs_without_drift(const RoundTimes& times_us) {
  const std::size_t rounds = std::ranges::min(times_us, {}, &std::vector<double>::size).size();
  RoundTimes logs;
  for (const std::vector<double>& each : times_us)
    logs.push_back(logs_of(std::span(each).first(rounds)));
  for (std::size_t round = 0; round < rounds; ++round) {
    double drift = 0;
    for (const std::vector<double>& each : logs)
      drift += each[round] / static_cast<double>(logs.size());
    for (std::vector<double>& each : logs) each[round] -= drift;
  }
  return logs;
}

double squared_deviations(const std::vector<double>& values) {
  const double centre = mean(values);
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                               [=](double value) { return (value - centre) * (value - centre); });
}

/// The noise of a difference between two racers, pooled over all of them.
class Noise {
 public:
  Noise(const RoundTimes& logs, const std::vector<double>& repeats_us) {
    const std::size_t rounds = logs.front().size();
    double squares = squared_deviations(logs_of(repeats_us));
    for (const std::vector<double>& each : logs) squares += squared_deviations(each);
    degrees_ = static_cast<double>((logs.size() - 1) * (rounds - 1) +
                                   std::max<std::size_t>(repeats_us.size(), 1) - 1);
    error_ = std::sqrt(squares / degrees_ * 2 / static_cast<double>(rounds));
  }

  /// Widened as Student's t is, since the noise itself is known from few runs.
  double margin(double errors) const {
    return degrees_ == 0 ? HUGE_VAL
                         : error_ * errors * (1 + (errors * errors + 1) / (4 * degrees_));
  }

 private:
  double degrees_, error_;
};

/// Disturbances only add time, so of two runs the faster counts.
double lower_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

}  // namespace

std::vector<Stage> judge_heat(const HeatEvidence& evidence, bool last_round) {
  const RoundTimes logs = logs_without_drift(evidence.times_us);
  const bool is_first = logs.front().size() == 1;
  const Noise noise(logs, evidence.repeats_us);
  std::vector<double> scores;
  for (const std::vector<double>& each : logs) scores.push_back(lower_median(each));
  std::vector<std::size_t> order(logs.size());
  std::iota(order.begin(), order.end(), 0);
  sort_by(order, [&](std::size_t racer) { return scores[racer]; });
  const double last_finalist = scores[order[std::min(kFinalists, order.size()) - 1]];
  const double least_predicted_us = std::ranges::min(evidence.predicted_us);

  std::vector<Stage> stages(order.size(), Stage::final);
  for (std::size_t place = 0; place < order.size(); ++place) {
    const std::size_t racer = order[place];
    const bool is_doubted = evidence.predicted_us[racer] > kPredictedLoss * least_predicted_us;
    const double least_loss = !is_first ? 1 + kLeastChange : is_doubted ? kFairMargin : kHopeless;
    // Many near-equals would otherwise race for ever, to no one's gain.
    const bool adds_nothing =
        !is_first && place >= kFinalists &&
        scores[racer] - last_finalist + kLeastChange > noise.margin(kNoFaster);
    if (scores[racer] - scores[order.front()] >
        std::max(std::log(least_loss), noise.margin(kClearlySlower)))
      stages[racer] = Stage::dropped;
    else if (adds_nothing || (last_round && place > kFinalists))
      stages[racer] = Stage::outraced;
  }
  return stages;
}

}  // namespace overlap
