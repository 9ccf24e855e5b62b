#include "bench/run/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/run/ranking.hpp"
#include "harness/base/estimate_text.hpp"

namespace overlap::inline run {
namespace {

std::string best_size(const Ranking& ranking) {
  const std::string best = format_bytes(ranking.best->item.size);
  if (ranking.sizes == 1) return "";
  if (ranking.as_good.empty()) return fmt::format("Best size: {}.", best);
  if (std::ssize(ranking.as_good) == ranking.sizes - 1) {
    return fmt::format("No size is measurably best; {} had the lowest time.", best);
  }
  std::vector<std::string> others;
  for (const Bytes size : ranking.as_good) others.push_back(format_bytes(size));
  return fmt::format("Best size: {}, though {} could not be told from it.", best,
                     join(others, " and "));
}

std::string whether_overlap_pays(const Summary& best) {
  const Estimate speedup = best[&Figures::speedup];
  const std::string figures = fmt::format("speed-up {} over serial at {}", format_times(speedup),
                                          format_bytes(best.item.size));
  switch (best.verdict(&Figures::speedup)) {
    case Verdict::above: return fmt::format("Overlap pays: {}.", figures);
    case Verdict::below:
      return fmt::format("Overlap does not pay, and serial is faster: {}.", figures);
    case Verdict::tied:
      return fmt::format("Overlap does not pay, and ties with serial: {}.", figures);
    default: break;
  }
  return fmt::format("Whether overlap pays is inconclusive: {}; {}.", figures,
                     speedup.count < kLeastRounds ? "a verdict needs 10 rounds"
                     : differs(judge(speedup))
                         ? "the collective's head start can cost that much, so use more calls"
                         : "more rounds would narrow this");
}

std::string harm_to_compute(const Summary& best) {
  if (best.verdict(&Figures::compute_slowdown) != Verdict::above) return "";
  return fmt::format("There, calls that meet a collective take {} as long{}.",
                     format_times(best[&Figures::compute_slowdown]),
                     best.has(Flag::blocked) ? ", and some stall until it ends" : "");
}

std::string perfect_gain(const Ranking& ranking) {
  if (std::ssize(ranking.best->rounds) < kLeastRounds) {
    return fmt::format("So few rounds only suggest that perfect overlap could gain {:.2f}x.",
                       ranking.ideal_speedup);
  }
  const double most = std::fmax(ranking.ideal_speedup_hi, ranking.ideal_speedup);
  if (most <= 1.005 && ranking.best->verdict(&Figures::speedup) != Verdict::inconclusive)
    return "Even perfect overlap would gain nothing at these sizes.";
  if (most - ranking.ideal_speedup < 0.01)
    return fmt::format("Perfect overlap could gain at most {:.2f}x.", most);
  return fmt::format("Perfect overlap could gain about {:.2f}x, and at most {:.2f}x.",
                     ranking.ideal_speedup, most);
}

/// Over the sizes, since the largest of many noisy ratios says little by itself.
std::string slowdown_beside(const std::vector<Summary>& series, Figure figure,
                            std::string_view victim, const std::string& rival) {
  std::vector<double> slowdowns;
  Verdict overall = Verdict::none;
  for (const Summary& summary : series) {
    const Verdict verdict = summary.verdict(figure);
    if (verdict == Verdict::none) continue;
    slowdowns.push_back(summary[figure].median);
    if (overall == Verdict::none || overall == Verdict::tied || verdict == Verdict::above)
      overall = verdict;
  }
  if (slowdowns.empty()) return "";
  const std::string least = fmt::format("{:.2f}x", percentile(slowdowns, 0));
  const std::string most = fmt::format("{:.2f}x", percentile(slowdowns, 1));
  const std::string range = least == most ? least : least + " to " + most;
  if (overall == Verdict::above)
    return fmt::format("Beside {}, {} takes {} as long.", rival, victim, range);
  if (overall == Verdict::tied)
    return fmt::format("Beside {}, {} does not slow down ({}).", rival, victim, range);
  return fmt::format("Beside {}, a slowdown of {} is inconclusive ({}).", rival, victim, range);
}

std::vector<std::string> what_loopback_shows(const std::vector<Summary>& series) {
  const Case& item = series.front().item;
  const std::string rival =
      "the rank's send to itself" + (item.has_load() ? " and " + format_load(item.load) : "");
  const bool stalls =
      std::ranges::any_of(series, [](const Summary& each) { return each.has(Flag::blocked); });
  return {slowdown_beside(series, &Figures::compute_slowdown, "compute", rival),
          stalls ? "Some calls stall until it ends." : "",
          "One rank has no link, so this says nothing of message sizes or of what overlap gains."};
}

std::string sizes_limited_by_the_host(const std::vector<Summary>& series) {
  std::vector<std::string> sizes;
  for (const Summary& each : series) {
    if (each.is_host_limited()) sizes.push_back(format_bytes(each.item.size));
  }
  return sizes.empty()
             ? ""
             : fmt::format(
                   "The host could not enqueue fast enough at {}, so there is no verdict there.",
                   join(sizes, ", "));
}

std::string control(const Summary& summary) {
  const Estimate ratio = summary[&Figures::compute_slowdown];
  return fmt::format("A/A control: the same work twice gives {}{}.", format_times(ratio),
                     differs(judge(ratio)) ? ", a false alarm: this machine is too noisy" : "");
}

std::vector<std::string> what_the_sizes_show(const std::vector<Summary>& series,
                                             const Ranking& ranking) {
  const Summary& best = *ranking.best;
  const Case& item = best.item;
  std::vector<std::string> sentences;
  if (item.has_collective()) sentences.push_back(best_size(ranking));
  if (item.has_load()) {
    const std::string rival =
        format_load(item.load) +
        (item.has_compute() && item.has_collective() ? " and the other lane" : "");
    sentences.push_back(slowdown_beside(series, &Figures::compute_slowdown, "compute", rival));
    sentences.push_back(slowdown_beside(series, &Figures::comm_slowdown, "the collective", rival));
    if (item.has_compute() && item.has_collective()) {
      sentences.emplace_back(
          "Serial runs without the load, so the speed-up does not say whether overlap pays.");
    }
  } else if (!item.has_collective()) {
    sentences.push_back(control(best));
  } else if (item.has_compute()) {
    sentences.insert(sentences.end(),
                     {whether_overlap_pays(best), harm_to_compute(best), perfect_gain(ranking)});
  } else {
    sentences.push_back(
        fmt::format("Alone, {} in messages of {} takes {}; with nothing beside it, its slowdown is "
                    "an A/A control.",
                    format_bytes(item.total), format_bytes(item.size),
                    format_time(best[&Figures::comm_us].median)));
  }
  return sentences;
}

}  // namespace

std::string conclusion(const std::vector<Summary>& series) {
  const std::optional<Ranking> ranking = rank_sizes(series);
  if (!ranking) return "";
  const Summary& best = *ranking->best;
  const Case& item = best.item;
  if (best.has(Flag::shared_gpu)) return "No conclusion: the ranks took turns on one GPU.";

  const auto says_nothing = [](const Summary& each) {
    return each.status != Status::ok || each.missed_each_other();
  };
  if (std::ranges::all_of(series, says_nothing)) {
    return item.release == Release::paced
               ? "No conclusion: nothing overlapped. Use smaller sizes, more calls or --release "
                 "at-once."
               : "No conclusion: nothing overlapped. Use a larger total or more calls.";
  }

  // Alone, a collective's time is what a host this fast gets, as it is in nccl-tests.
  if (best.is_host_limited() && item.has_compute()) {
    return "No conclusion. " + sizes_limited_by_the_host(series) + " Use larger sizes or shapes.";
  }

  std::vector<std::string> sentences = best.has(Flag::loopback)
                                           ? what_loopback_shows(series)
                                           : what_the_sizes_show(series, *ranking);
  // On an H100, PCIe copies slow the stamps themselves, which doubles the apparent harm.
  if (best.has(Flag::stamps) && item.has_compute() && (item.has_load() || item.has_collective())) {
    sentences.push_back(
        fmt::format("Time stamps affect the slowdown: without them, all the calls together take {} "
                    "as long at {}.",
                    format_times(best[&Figures::lane_slowdown]), format_bytes(item.size)));
  }
  if (best.has(Flag::launch_bound))
    sentences.emplace_back("These times include the host's delay in launching.");
  else
    sentences.push_back(sizes_limited_by_the_host(series));
  std::erase(sentences, "");
  return join(sentences, " ");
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
      return "the host could not enqueue fast enough, so the times include its delay. Except with "
             "--launch live or in tune, there is then no lost time and no verdict. Use larger "
             "sizes or shapes, or give the rank a free core.";
    case Flag::blocked:
      return on_gpu
                 ? "a call stood still for about as long as a collective or a load's pulse. "
                   "Smaller "
                   "sizes shorten each stall; for batch norm, compare the other layout."
                 : "a call stood still while a collective had its core. Try --progress sleep, or "
                   "give each rank more cores.";
    case Flag::diluted:
      return "the collectives are shorter than a few calls, so the compute slowdown understates "
             "the "
             "effect while they run. Compare the lost time instead.";
    case Flag::stamps:
      return "time stamps after every launch changed the overlapped time (see stamp_ratio). The "
             "slowdowns come from stamped runs; the times and the speed-up do not, so trust those.";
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

}  // namespace overlap::inline run
