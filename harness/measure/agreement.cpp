#include "harness/measure/agreement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

using Times = std::vector<double> MessageTimes::*;

/// For each message, the latest end less the latest start.
std::vector<double> spans_us(const std::vector<MessageTimes>& all, Times lengths, Times ends) {
  std::vector<double> spans;
  for (std::size_t i = 0; i < (all.front().*ends).size(); ++i) {
    double begin_us = kNone;
    double end_us = kNone;
    for (const MessageTimes& rank : all) {
      begin_us = std::fmax(begin_us, (rank.*ends)[i] - (rank.*lengths)[i]);
      end_us = std::fmax(end_us, (rank.*ends)[i]);
    }
    spans.push_back(end_us - begin_us);
  }
  return spans;
}

/// The collective that sets the origin can end unevenly too, which adds to the span of a message
/// that starts afresh, but not of one that follows another. So spans of 108, 100 and 100 us, back
/// to back, show an error of 8. One message alone cannot show it, and gives kNone.
double error_of_origin_us(const std::vector<double>& alone_spans_us) {
  if (alone_spans_us.size() < 2) return kNone;
  return std::max(
      0.0, alone_spans_us.front() - median({alone_spans_us.begin() + 1, alone_spans_us.end()}));
}

const MessageTimes& quickest(const std::vector<MessageTimes>& all, Times lengths,
                             std::size_t message) {
  return *std::ranges::min_element(
      all, {}, [&](const MessageTimes& rank) { return (rank.*lengths)[message]; });
}

/// The least of the ranks' times needs no origin, but is short where a rank ends early, as the root
/// of a tree does. The span less its greatest error is never too long either, so the longer counts.
std::vector<double> taken_us(const std::vector<MessageTimes>& all, Times lengths, Times ends,
                             double error_us) {
  const std::vector<double> spans = spans_us(all, lengths, ends);
  std::vector<double> taken;
  for (std::size_t i = 0; i < (all.front().*lengths).size(); ++i) {
    taken.push_back(std::fmax((quickest(all, lengths, i).*lengths)[i],
                              spans.empty() ? kNone : spans[i] - error_us));
  }
  return taken;
}

std::string exact(const std::vector<double>& numbers) {
  return fmt::format("{}", fmt::join(numbers, " "));
}

/// For each element, every rank's value.
std::vector<std::vector<double>> gather_numbers(const Group& group,
                                                const std::vector<double>& mine) {
  std::vector<std::vector<double>> all(mine.size());
  for (const std::string& text : group.all_gather(exact(mine))) {
    const std::vector<double> numbers = times_from_cell(text);
    for (std::size_t i = 0; i < all.size(); ++i) all[i].push_back(numbers.at(i));
  }
  return all;
}

}  // namespace

void separate_waiting(const std::vector<MessageTimes>& all, Round& round) {
  if (all.front().beside_us.empty()) return;
  const double error_us =
      error_of_origin_us(spans_us(all, &MessageTimes::alone_us, &MessageTimes::alone_end_us));
  const std::vector<double> alone_us =
      taken_us(all, &MessageTimes::alone_us, &MessageTimes::alone_end_us, error_us);
  const std::vector<double> beside_us =
      taken_us(all, &MessageTimes::beside_us, &MessageTimes::beside_end_us, error_us);

  std::vector<double> counted_us;
  std::vector<double> waits_us(all.size());
  for (std::size_t i = 0; i < beside_us.size(); ++i) {
    if (applies(quickest(all, &MessageTimes::beside_us, i).counted_us[i]))
      counted_us.push_back(beside_us[i]);
    for (std::size_t rank = 0; rank < all.size(); ++rank)
      waits_us[rank] += std::max(0.0, all[rank].beside_us[i] - beside_us[i]);
  }
  for (std::size_t rank = 0; rank < round.size(); ++rank) {
    round[rank].last_solo_message_us = mean(alone_us);
    round[rank].last_met_message_us = mean(counted_us);
    round[rank].rank_wait_us = waits_us[rank];
  }
}

std::vector<double> largest_over_ranks(const Group& group, const std::vector<double>& mine) {
  std::vector<double> largest;
  for (const std::vector<double>& values : gather_numbers(group, mine))
    largest.push_back(percentile(values, 1));
  return largest;
}

double largest_over_ranks(const Group& group, double mine) {
  return largest_over_ranks(group, std::vector{mine}).front();
}

double least_over_ranks(const Group& group, double mine) {
  return -largest_over_ranks(group, -mine);
}

double mean_over_ranks(const Group& group, double mine) {
  return mean(gather_numbers(group, {mine}).front());
}

Round gather_samples(const Group& group, const Sample& mine, const MessageTimes& messages) {
  Round round;
  std::vector<MessageTimes> all;
  const std::string text = join(
      {join(sample_cells(mine), ","), exact(messages.alone_us), exact(messages.beside_us),
       exact(messages.counted_us), exact(messages.alone_end_us), exact(messages.beside_end_us)},
      ";");
  for (const std::string& line : group.all_gather(text)) {
    const std::vector<std::string> parts = split(line, ';');
    round.push_back(sample_from_cells(split(parts[0], ',')));
    all.push_back({times_from_cell(parts[1]), times_from_cell(parts[2]), times_from_cell(parts[3]),
                   times_from_cell(parts[4]), times_from_cell(parts[5])});
  }
  separate_waiting(all, round);
  // As a saved folder will have them.
  for (Sample& sample : round) sample = sample_from_cells(sample_cells(sample));
  return round;
}

std::vector<Timeline> gather_typical_runs(const Group& group, const std::vector<Timeline>& mine) {
  std::vector<double> lengths;
  for (const Timeline& run : mine) lengths.push_back(run.end_us());
  lengths = largest_over_ranks(group, lengths);
  Timeline typical = mine.at(static_cast<std::size_t>(
      std::ranges::find(lengths, percentile(lengths, 0.5)) - lengths.begin()));

  sort_by(typical.calls, &Interval::subject);  // a saved call is known by its place
  std::vector<Timeline> all(static_cast<std::size_t>(group.size()));
  for (const auto& [stream, intervals] : kTimelineStreams) {
    std::vector<double> ends;
    for (const Interval& each : typical.*intervals)
      ends.insert(ends.end(), {each.begin_us, each.end_us});
    const std::vector<std::string> texts = group.all_gather(times_cell(ends));
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      ends = times_from_cell(texts[rank]);
      for (std::size_t i = 0; i + 1 < ends.size(); i += 2)
        (all[rank].*intervals).push_back({ends[i], ends[i + 1]});
    }
  }
  return all;
}

}  // namespace overlap
