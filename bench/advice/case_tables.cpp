#include "bench/advice/case_tables.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <set>

#include "bench/advice/decision.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Remarks = std::vector<std::string>;

std::string time_of(const Summary& summary, Figure figure) {
  return Cell::time(summary[figure]).for_people();
}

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

std::string limits_asked(const Case& item, double ctas) {
  Remarks limits;
  if (item.max_ctas > 0)
    limits.push_back(
        fmt::format("{} max-ctas {}", ctas > item.max_ctas ? "despite" : "with", item.max_ctas));
  if (item.min_ctas > 0)
    limits.push_back(
        fmt::format("{} min-ctas {}", ctas < item.min_ctas ? "despite" : "with", item.min_ctas));
  return limits.empty() ? "" : " (" + join(limits, ", ") + ")";
}

void add_what_nccl_did(Remarks& lines, const Case& item, const Observed& seen) {
  const std::string over = seen.transport.empty() ? "" : " over " + seen.transport;
  if (seen.holds_no_sm()) {
    lines.push_back("collective: on copy engines, with no SM" + over);
  } else if (applies(seen.ctas)) {
    lines.push_back(fmt::format("collective: {:.0f} blocks{}{}", seen.ctas,
                                limits_asked(item, seen.ctas), over));
  } else if (!item.env.empty() && !over.empty()) {
    lines.push_back("collective:" + over);
  }
  const std::string channels =
      applies(seen.channels) ? fmt::format(" on {:.0f} channels", seen.channels) : "";
  if (seen.path == Observed::kSymmetricPath) {
    lines.push_back(trim("NCCL chose its symmetric kernel " + seen.algorithm) + channels);
  } else if (!seen.algorithm.empty()) {
    lines.push_back(
        fmt::format("NCCL chose {} with protocol {}{}", seen.algorithm, seen.protocol, channels));
  }
  if (seen.path == Observed::kRegisteredPath)
    lines.emplace_back("NCCL used the buffers as registered ones");
}

std::string idle_carve_out(const Summary& summary, const RunFacts& facts) {
  const Case& item = summary.item;
  const int left = facts.sms - item.kernel.sm_carveout;
  const bool is_idle = left < facts.sms && item.compute.joined.empty() &&
                       has_knob(item.compute, KernelKnob::sm_carveout) &&
                       summary.observed.kernel_blocks > left;
  return is_idle ? fmt::format(
                       "sm-carveout {} did not limit the grid: {:.0f} blocks for the {} SMs left",
                       item.kernel.sm_carveout, summary.observed.kernel_blocks, left)
                 : "";
}

/// What was asked for stands beside what the profiler saw.
void add_observations(std::vector<std::string>& lines, const Summary& summary,
                      const RunFacts& facts) {
  const Case& item = summary.item;
  const Observed& seen = summary.observed;
  if (!seen.kernel.empty()) {
    lines.push_back(fmt::format("kernel: {}, {:.0f} blocks, {} launch", seen.kernel,
                                seen.kernel_blocks, seen.launch_type));
  }
  if (const std::string text = idle_carve_out(summary, facts); !text.empty()) lines.push_back(text);
  add_what_nccl_did(lines, item, seen);
  if (summary.has(Flag::late_start))
    lines.push_back("the collective starts " + format_time(seen.start_delay_us) + " late");
  if (summary.has(Flag::throttled)) {
    lines.push_back(fmt::format("{}: {:.0f} MHz after compute alone, {:.0f} MHz after overlap",
                                join(summary.throttle, " and "),
                                summary[&Figures::compute_clock_mhz].median,
                                summary[&Figures::overlap_clock_mhz].median));
  }
  if (summary[&Figures::reduce_us].count > 0) {
    lines.push_back(fmt::format(
        "to host, reduce, to GPU: {}, {}, {} alone; {}, {}, {} overlapped",
        time_of(summary, &Figures::solo_to_host_us), time_of(summary, &Figures::solo_reduce_us),
        time_of(summary, &Figures::solo_to_device_us), time_of(summary, &Figures::to_host_us),
        time_of(summary, &Figures::reduce_us), time_of(summary, &Figures::to_device_us)));
  }
}

Remarks remarks_on(const Summary& summary, const RunFacts& facts) {
  Remarks lines = summary.notes;
  add_observations(lines, summary, facts);
  if (summary.missed_each_other() && (!summary.item.is_chain() || summary.item.pieces > 1)) {
    lines.emplace_back(summary.item.scheme.kind == kPaced
                           ? "nothing overlapped: every message waited for the last kernel"
                           : "nothing overlapped");
  }
  if (summary.stage == Stage::dropped)
    lines.emplace_back("left the contest early, as clearly slower");
  if (summary.status != Status::ok)
    lines.insert(lines.begin(), name_of(summary.status) + ": " + summary.reason);
  return lines;
}

/// Without those that play no part in telling `some` from the rest.
Factors telling_factors(const Contenders& some, const Contenders& all, Factors factors) {
  const std::set<const Summary*> chosen(some.begin(), some.end());
  for (const Factor& factor : Factors(factors)) {
    Factors fewer = factors;
    std::erase(fewer, factor);
    const auto groups = group_by(all, [&](const Summary* each) {
      return std::pair(factors_text(fewer, each->item), each->item.size);
    });
    const auto is_unmixed = [&](const Contenders& group) {
      return std::ranges::all_of(group, [&](const Summary* each) {
        return chosen.contains(each) == chosen.contains(group.front());
      });
    };
    if (std::ranges::all_of(groups, is_unmixed)) factors = fewer;
  }
  return factors;
}

/// " (at 4M, 16M)", " (with max-ctas 4; max-ctas 8 at 4M)", or nothing if `some` are all.
std::string where_text(const Contenders& some, const Contenders& all, const Factors& varied) {
  constexpr std::size_t kMostPlaces = 4;
  if (some.size() == all.size()) return "";
  const Factors factors = telling_factors(some, all, varied);
  const auto setting_of = [&](const Summary* each) { return factors_text(factors, each->item); };
  Remarks places;
  for (const Contenders& series : group_by(some, setting_of)) {
    const std::string setting = setting_of(series.front());
    Remarks sizes;
    for (const Contenders& alike :
         group_by(series, [](const Summary* each) { return each->item.size; }))
      sizes.push_back(format_bytes(alike.front()->item.size));
    const bool whole = std::ranges::count(all, setting, setting_of) == std::ssize(series);
    places.push_back(trim(setting + (whole ? "" : " at " + join(sizes, ", "))));
  }
  if (places.size() > kMostPlaces) return fmt::format(" (in {})", counted(some.size(), "case"));
  return fmt::format(" ({}{})", factors.empty() ? "" : "with ", join(places, "; "));
}

/// Each distinct line once.
Remarks remarks_on(const Contenders& cases, const RunFacts& facts) {
  Remarks order;
  std::map<std::string, Contenders> holders;
  for (const Summary* summary : cases) {
    for (const std::string& line : remarks_on(*summary, facts)) {
      if (!holders.contains(line)) order.push_back(line);
      holders[line].push_back(summary);
    }
  }
  const Factors factors = factors_beside_size(cases);
  for (std::string& line : order) line += where_text(holders[line], cases, factors);
  return order;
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
      shared.push_back("compute alone " + time_of(pooled, &Figures::compute_us));
    if (item.has_collective())
      shared.push_back("no overlap " + time_of(pooled, &Figures::serial_us));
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
  add(true, {"comm slowdown", "comm_slowdown", "the same for a collective"});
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

std::string flag_advice(Flag flag, BackendKind backend) {
  const bool on_gpu = backend == BackendKind::cuda;
  switch (flag) {
    case Flag::simulated:
      return "a virtual GPU made these times up for a test. They describe no hardware.";
    case Flag::shared_gpu:
      return "ranks took turns on one GPU, so only the output checks mean anything. Give each its "
             "own.";
    case Flag::oversubscribed:
      return "ranks shared cores, so they slowed each other too. Use fewer ranks or more cores.";
    case Flag::launch_bound:
      return "the CPU could not launch the work fast enough, so the times include its delay. "
             "Except with "
             "--launch live or in tune, there is then no added compute time and no verdict. Use "
             "larger sizes or shapes, or give the rank a free core.";
    case Flag::blocked:
      return on_gpu ? "a kernel stood still for about as long as a collective or a load's burst. "
                      "Smaller sizes shorten each stall, but may cost more than that saves; "
                      "explain measures it."
                    : "a kernel stood still while a collective had its core. Try --progress sleep, "
                      "or give each rank more cores.";
    case Flag::diluted:
      return "the collectives are shorter than a few kernels, so the compute slowdown understates "
             "the effect while they run. Compare the added compute time instead.";
    case Flag::stamps:
      return "a CUDA event after every launch changed the overlapped time (see stamp_ratio). The "
             "slowdowns need those events; the times and the gains do not, so trust those.";
    case Flag::late_start:
      return "the collective waited for SMs that compute held. Try --priority high.";
    case Flag::throttled:
      return "the GPU held its clock down for power or heat (see the throttle and clock columns). "
             "That may be the slowdown itself, so these rounds are kept.";
    case Flag::loopback:
      return on_gpu ? "one rank sent to itself. NCCL's own kernel fought for the SMs, but no link, "
                      "reduction or peer took part, so there is no bandwidth and no tuning advice."
                    : "one rank sent to itself, which is a copy in memory. No link took part, so "
                      "there is no bandwidth and no tuning advice.";
    case Flag::unchecked:
      return "your kernel's output was not checked, so these times hold only if it did its work. "
             "Return its tensors, or give the plug-in a check.";
  }
  return "";
}

std::vector<std::string> advice_on_flags(const std::vector<Summary>& summaries,
                                         BackendKind backend) {
  std::set<Flag> flags;
  for (const Summary& each : summaries) flags.insert(each.flags.begin(), each.flags.end());
  std::vector<std::string> lines;
  for (const Flag flag : flags) lines.push_back(name_of(flag) + ": " + flag_advice(flag, backend));
  return lines;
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
  // Where the chosen case did not run as it was asked to, that cannot wait for the details.
  report.items(chosen.notes);
  if (const std::string text = idle_carve_out(chosen, facts); !text.empty()) report.item(text);
  if (item.max_ctas > 0 && chosen.observed.ctas > item.max_ctas) {
    report.item(fmt::format("NCCL used {:.0f} blocks{}", chosen.observed.ctas,
                            limits_asked(item, chosen.observed.ctas)));
  }
}

void add_details(Report& report, const std::vector<Summary>& summaries, const Table& rows,
                 const RunFacts& facts) {
  const std::vector<Contenders> tables = tables_of(summaries);
  std::vector<Remarks> remarks;
  for (const Contenders& cases : tables) remarks.push_back(remarks_on(cases, facts));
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

std::vector<std::string> detail_remarks(const std::vector<Summary>& summaries,
                                        const RunFacts& facts) {
  const std::vector<Contenders> tables = tables_of(summaries);
  std::vector<Remarks> remarks;
  for (const Contenders& cases : tables) remarks.push_back(remarks_on(cases, facts));
  Remarks all = take_common(remarks);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    for (const std::string& line : remarks[i]) all.push_back(work_heading(tables[i]) + ": " + line);
  }
  return all;
}

void begin_details(Report& report, const std::string& folder) {
  report.details_command = "overlap-bench report " + shell_word(folder) + " --verbose";
  report.begin(Part::details);
}

}  // namespace overlap
