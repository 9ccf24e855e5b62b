#include "bench/advice/case_remarks.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <set>

#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

std::string time_of(const Summary& summary, Figure figure) {
  return Cell::time(summary[figure]).for_people();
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
             "Except with --launch live or in tune, there is then no added compute time and no "
             "verdict. Use "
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

}  // namespace

Remarks remarks_on(const Contenders& cases, const Factors& varied, const RunFacts& facts) {
  Remarks order;
  std::map<std::string, Contenders> holders;
  for (const Summary* summary : cases) {
    for (const std::string& line : remarks_on(*summary, facts)) {
      if (!holders.contains(line)) order.push_back(line);
      holders[line].push_back(summary);
    }
  }
  for (std::string& line : order) line += where_text(holders[line], cases, varied);
  return order;
}

Remarks what_did_not_take_effect(const Summary& summary, const RunFacts& facts) {
  Remarks lines = summary.notes;
  if (const std::string text = idle_carve_out(summary, facts); !text.empty()) lines.push_back(text);
  if (summary.item.max_ctas > 0 && summary.observed.ctas > summary.item.max_ctas) {
    lines.push_back(fmt::format("NCCL used {:.0f} blocks{}", summary.observed.ctas,
                                limits_asked(summary.item, summary.observed.ctas)));
  }
  return lines;
}

Remarks advice_on_flags(const std::vector<Summary>& summaries, BackendKind backend) {
  std::set<Flag> flags;
  for (const Summary& each : summaries) flags.insert(each.flags.begin(), each.flags.end());
  Remarks lines;
  for (const Flag flag : flags) lines.push_back(name_of(flag) + ": " + flag_advice(flag, backend));
  return lines;
}

}  // namespace overlap
