#include "bench/advice/case_tables.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "bench/advice/case_remarks.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

Factors factors_beside_size(const Contenders& cases) {
  Factors factors = varied_factors(cases);
  std::erase_if(factors, [](const Factor& each) { return each.is("size"); });
  return factors;
}

/// Whether they differ only in size and load, and so take the same time without overlap.
bool share_times_alone(const Contenders& cases) {
  return std::ranges::all_of(factors_beside_size(cases),
                             [](const Factor& each) { return each.is("load"); });
}

/// The compute and serial runs are the same at every size. Where they differ, they are left to the
/// table.
std::string shared_times(const Contenders& measured) {
  Summary pooled;
  std::vector<double> rounds;
  std::size_t launches = 1;
  for (const Summary* summary : measured) {
    pooled.rounds.insert(pooled.rounds.end(), summary->rounds.begin(), summary->rounds.end());
    rounds.push_back(static_cast<double>(summary->rounds.size()));
    launches = std::max(launches, summary->launches());
  }
  const Case& item = measured.front()->item;
  Remarks shared;
  if (share_times_alone(measured)) {
    if (item.has_compute())
      shared.push_back("compute alone " + Cell::time(pooled[&Figures::compute_us]).for_people());
    if (item.has_collective())
      shared.push_back("no overlap " + Cell::time(pooled[&Figures::serial_us]).for_people());
  }
  const double most = percentile(rounds, 1);
  shared.push_back(
      (percentile(rounds, 0) < most ? fmt::format("{} to ", percentile(rounds, 0)) : "") +
      counted(static_cast<std::size_t>(most), "round") +
      (launches > 1 ? fmt::format(", over {} starts of the ranks", launches) : ""));
  return join(shared, ", ");
}

constexpr Heading kGainFromOverlap = {"gain from overlap", "gain_over_serial",
                                      "how many times as fast as no overlap"};
constexpr Heading kComputeSlowdown = {
    "compute slowdown", "compute_slowdown",
    "how many times as long an overlapped call takes as one alone"};

std::vector<Heading> headings_for(const Contenders& cases, bool settings_differ) {
  const Case& item = cases.front()->item;
  const bool has_both = item.has_compute() && item.has_collective();
  const bool has_rival = has_both || std::ranges::any_of(cases, [](const Summary* each) {
                           return each->item.has_load();
                         });
  // Ranks always wait a little, and the table is wide.
  constexpr double kWaitWorthShowing = 0.05;
  const bool ranks_wait = std::ranges::any_of(cases, [](const Summary* each) {
    return (*each)[&Figures::rank_wait_us].median >
           kWaitWorthShowing * (*each)[&Figures::overlap_us].median;
  });
  std::vector<Heading> headings = {{"verdict", "verdict", "by the overlapped time"},
                                   {"overlapped", "overlap_us"}};
  const auto add = [&](bool wanted, const Heading& heading) {
    if (wanted) headings.push_back(heading);
  };
  add(true, {"sustained", "sustained_slowdown",
             "how many times as long it takes when kept up as in training"});
  add(settings_differ, {"over fastest", "over_best", "how many times as long as the fastest row"});
  add(has_both, kGainFromOverlap);
  add(true, {"cutting costs", "cutting_cost_us", "what the pieces add when nothing overlaps"});
  add(true, {"overlap wins", "overlap_saving_us", "if nothing slowed anything else"});
  add(true, {"contention takes", "contention_us"});
  add(true, kComputeSlowdown);
  add(true, {"comm slowdown", "comm_slowdown",
             "how many times as long a collective takes beside compute as alone"});
  add(has_rival && !item.is_chain(),
      {"added compute time", "compute_lost_us", "how much later the kernels end"});
  add(has_rival, {"share overlapped", "coverage", "of the kernels' time"});
  add(!share_times_alone(cases), {"compute alone", "compute_us"});
  add(true, {"comm alone", "comm_us"});
  add(true, {"busbw", "busbw_gb_per_s", "alone, as in nccl-tests"});
  add(ranks_wait, {"rank wait", "rank_wait_us", "for other ranks, in the collectives"});
  add(true, {"load reached", "load_achieved"});
  add(true, {"flags", "flags"});
  return headings;
}

Row label_of(Factors factors, const Case& item) {
  Row row;
  if (has_many_settings(factors)) {
    std::erase_if(factors, [&](const Factor& each) { return each.is_default_in(item); });
    row.add("changed", factors.empty() ? "nothing" : factors_text(factors, item));
    return row;
  }
  Remarks names;
  Remarks values;
  for (const Factor& factor : factors) {
    names.push_back(factor.name());
    values.push_back(factor.is("size") && item.size > 0 ? size_text(item) : factor.value_in(item));
  }
  row.add(join(names, ", "), join(values, ", "));
  return row;
}

/// `shown` are some of the `measured`, which decide what tells a row from the others.
Table cases_view(const Contenders& measured, const Contenders& shown, const Table& rows,
                 const Summary* first_of_all, const std::vector<Heading>& headings) {
  const Factors factors = factors_beside_size(measured);
  Factors labelled = factors;
  const Case& first = measured.front()->item;
  if (factors.empty() || varied_factors(measured) != factors)
    labelled.push_back({find_axis(first.is_chain() ? "pieces"
                                  : first.size > 0 ? "size"
                                                   : "policy")});
  Table labels;
  std::vector<std::size_t> positions;
  for (const Summary* each : shown) {
    positions.push_back(static_cast<std::size_t>(each - first_of_all));
    labels.add(label_of(labelled, each->item));
  }
  return labels.beside(rows.only_rows(positions).view(headings).without_empty_columns());
}

std::vector<Contenders> tables_of(const std::vector<Summary>& summaries) {
  return group_by(pointers_to(summaries), [](const Summary* each) {
    return name_on(each->item, [](const Axis& axis) {
      return axis.leads_name() || axis.name == "total" || axis.name == "calls";
    });
  });
}

/// Takes those that every table has out of `remarks`.
Remarks take_common(std::vector<Remarks>& remarks) {
  if (remarks.size() < 2) return {};
  Remarks common = remarks.front();
  for (const Remarks& each : remarks)
    std::erase_if(common,
                  [&](const std::string& line) { return std::ranges::count(each, line) == 0; });
  for (Remarks& each : remarks)
    std::erase_if(each,
                  [&](const std::string& line) { return std::ranges::count(common, line) > 0; });
  return common;
}

/// "gemm:4096x4096x4096:fp16, 64 launches", or empty where there is no kernel.
std::string kernel_heading(const Contenders& cases) {
  const Case& item = cases.front()->item;
  if (item.is_chain()) return format_chain(item.chain);
  if (!item.names_kernel()) return item.has_compute() ? "A training step" : "";
  const int calls = std::ranges::max(cases, {}, &Summary::calls)->calls;
  return item.compute.text +
         (calls > 0 ? ", " + counted(static_cast<std::size_t>(calls), "call") : "");
}

/// Whatever else they all have, but for the size.
std::string setting_heading(const Contenders& cases) {
  const Case& item = cases.front()->item;
  std::vector<std::string> parts;
  if (item.has_collective() && item.total > 0)
    parts.push_back(fmt::format("{} of {}s", bytes_text(item.total), name_of(item.collective)));
  for (const Axis& axis : axes()) {
    constexpr std::string_view kElsewhere[] = {"chain", "compute", "collective",
                                               "size",  "total",   "calls"};
    const auto is_alike = [&](const Summary* each) {
      return axis.get(each->item) == axis.get(item);
    };
    if (std::ranges::count(kElsewhere, axis.name) == 0 && !axis.is_default(item) &&
        !axis.is_implied_in(item) && std::ranges::all_of(cases, is_alike))
      parts.push_back(axis.name + " " + axis.get(item));
  }
  return join(parts, ", ");
}

}  // namespace

std::string work_heading(const Contenders& cases) {
  const Case& item = cases.front()->item;
  std::vector<std::string> parts = {kernel_heading(cases), setting_heading(cases)};
  std::erase(parts, "");
  return parts.empty() ? "nothing"
                       : join(parts, item.has_collective() && item.total > 0 ? " beside " : ", ");
}

void add_brief_table(Report& report, const Topic& topic, const std::vector<Summary>& summaries,
                     const Table& rows, const RunFacts& facts) {
  constexpr std::size_t kMostRows = 6;
  const Contest& contest = topic.contest;
  const Summary& chosen = contest.chosen();
  Contenders shown = topic.cases;
  sort_by(shown, [&](const Summary* each) {
    return std::tuple(each != &chosen, each != contest.default_for(chosen),
                      (*each)[&Figures::overlap_us].median);
  });
  shown.resize(std::min(shown.size(), kMostRows));
  std::ranges::sort(shown);

  const Case& item = chosen.item;
  std::vector<Heading> headings = {{"time", "overlap_us"}};
  if (item.is_chain())
    headings.push_back({"gain over uncut", "gain_over_serial", "how many times as fast"});
  else if (item.has_compute() && item.has_collective())
    headings.push_back(kGainFromOverlap);
  if (!item.is_chain())
    headings.push_back(item.has_compute() ? kComputeSlowdown : Heading{"busbw", "busbw_gb_per_s"});
  headings.push_back({"verdict", "verdict"});
  report.heading(work_heading(topic.cases) +
                 (shown.size() < topic.cases.size()
                      ? fmt::format(" ({} of {} cases)", shown.size(), topic.cases.size())
                      : ""));
  report.table(cases_view(topic.cases, shown, rows, summaries.data(), headings));
  report.items(what_did_not_take_effect(chosen, facts));
}

void add_details(Report& report, const std::vector<Summary>& summaries, const Table& rows,
                 const RunFacts& facts) {
  const std::vector<Contenders> tables = tables_of(summaries);
  std::vector<Remarks> remarks;
  for (const Contenders& cases : tables)
    remarks.push_back(remarks_on(cases, factors_beside_size(cases), facts));
  const Remarks common = take_common(remarks);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    Contenders measured = tables[i];
    std::erase_if(measured, [](const Summary* each) { return each->status != Status::ok; });
    report.heading(work_heading(tables[i]));
    if (!measured.empty()) {
      const bool settings_differ = !factors_beside_size(measured).empty();
      report.table(cases_view(measured, measured, rows, summaries.data(),
                              headings_for(measured, settings_differ)));
      report.item(shared_times(measured));
    }
    report.items(remarks[i]);
  }
  report.section("In every table", common);
}

void begin_details(Report& report, const std::string& folder) {
  report.details_command = "overlap-bench report " + shell_word(folder) + " --verbose";
  report.begin(Part::details);
}

}  // namespace overlap
