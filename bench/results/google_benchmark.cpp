#include "bench/results/google_benchmark.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

/// Empties the registry, and overrides the flags that BENCHMARK_* variables could have set.
void reset(bool list_only) {
  benchmark::ClearRegisteredBenchmarks();
  std::vector<std::string> flags = {"overlap-bench",
                                    fmt::format("--benchmark_list_tests={}", list_only),
                                    "--benchmark_enable_random_interleaving=false",
                                    "--benchmark_min_warmup_time=0",
                                    "--benchmark_report_aggregates_only=false",
                                    "--benchmark_display_aggregates_only=false",
                                    "--benchmark_out="};
  std::vector<char*> arguments;
  for (std::string& flag : flags) arguments.push_back(flag.data());
  static std::string program = "overlap-bench";  // the library keeps this pointer
  arguments[0] = program.data();
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
}

/// compare.py pairs benchmarks by name, so the number of rounds must not be part of it.
class CaseReporter final : public benchmark::JSONReporter {
 public:
  void ReportRuns(const std::vector<Run>& reports) override {
    std::vector<Run> runs = reports;
    for (Run& run : runs) {
      run.run_name.iterations.clear();
      run.run_name.repetitions.clear();
      run.cpu_accumulated_time = run.real_accumulated_time;  // or it would time this replay
    }
    JSONReporter::ReportRuns(runs);
  }
};

void replay(benchmark::State& state, const Summary& summary, const Figures& round, int ranks) {
  while (state.KeepRunning()) state.SetIterationTime(round.overlap_us / 1e6);
  for (const FigureRow& figure : figure_table()) {
    // Its aggregates need a counter in every repetition or in none.
    const auto in_round = [&](const Figures& each) { return applies(figure.in(each)); };
    if (figure.style.is_counter && std::ranges::all_of(summary.rounds, in_round))
      state.counters[std::string(figure.name)] = figure.in(round);
  }
  if (const double algbw = summary.algbw_gb_per_s(round.comm_us); applies(algbw)) {
    state.counters["algbw_gb_per_s"] = algbw;
    state.counters["busbw_gb_per_s"] = summary.busbw_gb_per_s(round.comm_us, ranks);
  }
}

}  // namespace

std::vector<Case> filter_cases(const std::vector<Case>& cases, const std::string& filter) {
  if (filter.empty()) return cases;
  reset(true);
  for (const Case& item : cases) {
    benchmark::RegisterBenchmark(case_name(item).c_str(), [](benchmark::State& /*state*/) {});
  }
  std::ostringstream listing;
  std::ostringstream complaint;
  benchmark::ConsoleReporter reporter;
  reporter.SetOutputStream(&listing);
  reporter.SetErrorStream(&complaint);
  if (benchmark::RunSpecifiedBenchmarks(&reporter, filter) == 0) {
    throw InputError(
        fmt::format("--benchmark_filter: '{}' selects no case ({}); "
                    "--benchmark_list_tests shows their names",
                    filter, trim(complaint.str())));
  }
  const std::vector<std::string> lines = split(listing.str(), '\n');
  const std::set<std::string> names(lines.begin(), lines.end());
  std::vector<Case> selected = cases;
  std::erase_if(selected, [&](const Case& item) { return !names.contains(case_name(item)); });
  return selected;
}

std::string benchmark_json(const std::vector<Summary>& summaries, const RunFacts& facts) {
  reset(false);
  const std::string label =
      fmt::format("{}{}, {}", name_of(facts.backend), facts.simulated ? " (simulated)" : "",
                  counted(static_cast<std::size_t>(facts.ranks), "rank"));
  for (const Summary& summary : summaries) {
    if (summary.status != Status::ok) continue;  // compare.py would read a time of zero
    const auto next_round = std::make_shared<std::size_t>(0);
    benchmark::RegisterBenchmark(case_name(summary.item).c_str(),
                                 [&, next_round](benchmark::State& state) {
                                   replay(state, summary, summary.rounds.at((*next_round)++),
                                          facts.ranks);
                                   state.SetLabel(label);
                                 })
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond)
        ->Iterations(1)
        ->Repetitions(static_cast<int>(summary.rounds.size()));
  }
  std::ostringstream json;
  std::ostringstream ignored;
  CaseReporter reporter;
  reporter.SetOutputStream(&json);
  reporter.SetErrorStream(&ignored);
  if (benchmark::RunSpecifiedBenchmarks(&reporter, "all") == 0) {
    reporter.ReportContext({});
    reporter.Finalize();
  }
  benchmark::ClearRegisteredBenchmarks();
  return json.str();
}

}  // namespace overlap
