#include "harness/measure/agreement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/sort_by.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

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
