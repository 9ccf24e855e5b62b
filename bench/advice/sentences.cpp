#include "bench/advice/sentences.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/paste.hpp"
#include "harness/base/statistics.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

/// `is_named`: the sentence on overlap has said which it is.
std::string best_size(const Contest& contest, bool is_named) {
  if (contest.contenders.size() == 1) return "";
  const std::string best = size_text(contest.chosen().item);
  Sentences as_good;
  for (const Placing& each : contest.placings) {
    if (each.verdict == SettingVerdict::tied) as_good.push_back(size_text(each.summary->item));
  }
  if (as_good.empty()) return is_named ? "" : fmt::format("The best message size is {}.", best);
  if (as_good.size() + 1 == contest.placings.size())
    return fmt::format("No message size is measurably best; {} had the lowest time.", best);
  const std::string others = all_of_text(as_good);
  if (is_named) return fmt::format("Messages of {} are within the noise of {}.", others, best);
  return fmt::format("The best message size is {}, with {} within the noise of it.", best, others);
}

std::string why_no_pick(const Contest& contest) {
  if (std::ssize(contest.best().rounds) < kLeastRounds) return "a verdict needs 10 rounds";
  return contest.default_for(contest.best()) == nullptr
             ? "the default was not measured, and may be faster than all of these"
             : "a verdict needs the ranks started 4 times with each value (--launches)";
}

Conclusion what_to_set(const Contest& contest, const Decision& decision) {
  const Summary& chosen = contest.chosen();
  if (contest.favourite == nullptr) {
    return withheld(
        fmt::format("No advice: {}.", why_no_pick(contest)),
        {fmt::format("So far, {} is fastest.", factors_text(contest.factors, chosen.item))});
  }
  const std::string to_set = factors_text(decision.to_set, decision.advised);
  if (decision.by_default == &chosen) {
    Factors kept = contest.factors;
    std::erase_if(kept, [](const Factor& each) { return each.is("size"); });
    const Estimate lead = contest.ratio(chosen, contest.best());
    return {fmt::format("{} the default ({}): nothing was shown to beat it.",
                        to_set.empty() ? "Keep" : "Set " + to_set + ", and keep",
                        factors_text(kept, chosen.item)),
            to_set.empty() ? Tone::fine : Tone::act,
            {lead.median <= 1 + kLeastChange
                 ? ""
                 : fmt::format("{} was {} as fast, which may be noise.",
                               factors_text(contest.factors, contest.best().item),
                               format_times(lead))}};
  }
  if (to_set.empty())
    return {"Keep the default: the fastest case's settings did nothing.", Tone::fine};
  return {fmt::format("Set {}: it is {} as fast as the default.", to_set,
                      format_times(decision.gain_over_default)),
          Tone::act,
          {},
          {why_no_paste(decision.advised, decision.to_set)}};
}

std::string what_mattered(const Decision& decision) {
  std::map<Verdict, Sentences> names;
  for (const auto& [factor, verdict, worst, cost] : decision.influences) {
    names[verdict].push_back(factor.name() + (verdict == Verdict::above && cost > 1
                                                  ? fmt::format(" ({} takes {:.2f}x as long)",
                                                                factor.value_in(worst->item), cost)
                                                  : ""));
  }
  const auto listed = [&](Verdict verdict, const char* label) {
    return names.contains(verdict) ? fmt::format("{}: {}.", label, join(names[verdict], ", ")) : "";
  };
  return paragraph({listed(Verdict::above, "Mattered"), listed(Verdict::tied, "Did not matter"),
                    listed(Verdict::inconclusive, "Too noisy to tell")});
}

Conclusion which_settings(const Contest& contest, const Decision& decision) {
  Conclusion result = what_to_set(contest, decision);
  if (contest.favourite == nullptr) return result;
  result.reasons.push_back(what_mattered(decision));
  std::ranges::move(what_had_no_effect(contest), std::back_inserter(result.caveats));
  return result;
}

/// A speed-up of 0.8 (0.77-0.83) is "25% slower than no overlap (20-30%)".
std::string slower_than_serial(const Estimate& gain) {
  const auto loss = [](double speedup) { return std::lround(100 * (1 / speedup - 1)); };
  return fmt::format(
      "{}% slower than no overlap{}", loss(gain.median),
      loss(gain.hi) == loss(gain.lo) ? "" : fmt::format(" ({}-{}%)", loss(gain.hi), loss(gain.lo)));
}

Conclusion whether_overlap_pays(const Contest& contest, const Decision& decision) {
  const Estimate& gain = decision.gain_over_serial;
  const std::string size = size_text(contest.chosen().item);
  const std::string with_size = "with messages of " + size;
  const std::string even_at = has_settings(contest) ? "even with the best settings"
                              : contest.contenders.size() > 1
                                  ? "even at the best message size, " + size
                                  : with_size;
  switch (decision.overlap) {
    case Verdict::none: return {};
    case Verdict::above:
      return {fmt::format("Overlap pays: it is {} as fast as no overlap, {}.", format_times(gain),
                          with_size),
              Tone::fine};
    case Verdict::below:
      return {fmt::format("Do not overlap: it is {}, {}.", slower_than_serial(gain), even_at),
              Tone::act};
    case Verdict::tied:
      return {fmt::format("Overlap does not pay: it is {} as fast as no overlap, {}.",
                          format_times(gain), even_at),
              Tone::act};
    case Verdict::inconclusive: break;
  }
  return {fmt::format(
      "Whether overlap pays is inconclusive: it is {} as fast as no overlap, {}; {}.",
      format_times(gain), with_size,
      gain.count < kLeastRounds ? "a verdict needs 10 rounds"
      : differs(judge(gain)) ? "the collective's head start can cost that much, so use more calls"
                             : "more rounds would narrow this")};
}

std::string perfect_gain(const Contest& contest, const Decision& decision) {
  double likely = kNone;
  double most = kNone;
  for (const Summary* each : contest.contenders) {
    // Noise can put a measured speed-up above the bound.
    for (const Figure figure : {&Figures::ideal_speedup, &Figures::speedup}) {
      const Estimate gain = (*each)[figure];
      likely = std::fmax(likely, gain.median);
      most = std::fmax(most, std::fmax(gain.hi, gain.median));
    }
  }
  if (std::ssize(contest.best().rounds) < kLeastRounds)
    return fmt::format("So few rounds only suggest that perfect overlap could gain {:.2f}x.",
                       likely);
  if (most <= 1.005 && decision.overlap != Verdict::inconclusive)
    return "Even perfect overlap would gain nothing at these sizes.";
  if (most - likely < 0.01) return fmt::format("Perfect overlap could gain at most {:.2f}x.", most);
  return fmt::format("Perfect overlap could gain about {:.2f}x, and at most {:.2f}x.", likely,
                     most);
}

/// Over the sizes, since the largest of many noisy ratios says little by itself.
Conclusion slowdown_beside(const Contenders& series, Figure figure, std::string_view victim,
                           const std::string& rival) {
  std::vector<double> slowdowns;
  Verdict overall = Verdict::none;
  for (const Summary* summary : series) {
    const Verdict verdict = summary->verdict(figure);
    if (verdict == Verdict::none) continue;
    slowdowns.push_back((*summary)[figure].median);
    if (overall == Verdict::none || overall == Verdict::tied || verdict == Verdict::above)
      overall = verdict;
  }
  if (slowdowns.empty()) return {};
  const std::string least = fmt::format("{:.2f}x", percentile(slowdowns, 0));
  const std::string most = fmt::format("{:.2f}x", percentile(slowdowns, 1));
  const std::string range = least == most ? least : least + " to " + most;
  if (overall == Verdict::above)
    return {fmt::format("Beside {}, {} takes {} as long.", rival, victim, range), Tone::act};
  if (overall == Verdict::tied) {
    return {fmt::format("Beside {}, {} does not slow down ({}).", rival, victim, range),
            Tone::fine};
  }
  return {fmt::format("Beside {}, a slowdown of {} is inconclusive ({}).", rival, victim, range)};
}

Conclusion what_loopback_shows(const Contenders& series) {
  const Case& item = series.front()->item;
  const std::string rival =
      "the rank's send to itself" + (item.has_load() ? " and " + format_load(item.load) : "");
  Conclusion result = slowdown_beside(series, &Figures::compute_slowdown, "compute", rival);
  if (result.verdict.empty()) result.verdict = "The rank only sent to itself.";
  if (std::ranges::any_of(series, [](const Summary* each) { return each->has(Flag::blocked); }))
    result.reasons.emplace_back("Some kernels stall until it ends.");
  result.caveats.emplace_back(
      "One rank has no link, so this says nothing of message sizes or of what overlap gains.");
  return result;
}

std::string sizes_limited_by_the_host(const Contenders& series) {
  std::vector<std::string> sizes;
  for (const Summary* each : series) {
    const std::string size = size_text(each->item);
    if (each->is_host_limited() && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
  }
  return sizes.empty() ? ""
                       : fmt::format(
                             "The CPU could not launch the work fast enough at {}, so there is no "
                             "verdict there.",
                             join(sizes, ", "));
}

Conclusion control(const Summary& summary) {
  const Estimate ratio = summary[&Figures::compute_slowdown];
  const bool is_alarm = differs(judge(ratio));
  return {fmt::format("As a control, the same work was measured twice, and the ratio is {}{}.",
                      format_times(ratio),
                      is_alarm ? ", a false alarm: this machine is too noisy" : ""),
          is_alarm ? Tone::unsure : Tone::fine};
}

Conclusion what_a_load_does(const Contenders& cases) {
  const Case& item = cases.front()->item;
  const bool has_both = item.has_compute() && item.has_collective();
  const std::string rival = format_load(item.load) + (has_both ? " and the other stream" : "");
  Conclusion result =
      followed_by(slowdown_beside(cases, &Figures::compute_slowdown, "compute", rival),
                  slowdown_beside(cases, &Figures::comm_slowdown, "the collective", rival));
  if (result.verdict.empty()) result = withheld("No conclusion: nothing overlapped the load.");
  if (has_both) {
    result.caveats.emplace_back(
        "The run without overlap had no load, so the speed-up does not say whether overlap pays.");
  }
  return result;
}

Conclusion what_a_chain_shows(const Topic& topic) {
  const Contest& contest = topic.contest;
  Conclusion result = whether_cutting_pays(topic);
  if (std::ranges::any_of(contest.factors, [](const Factor& each) { return !each.is("pieces"); }))
    result = followed_by(result, which_settings(contest, decide(contest)));
  result.details.push_back(harm_to_compute(contest.chosen()));
  return result;
}

Conclusion what_a_collective_takes(const Summary& best) {
  const Case& item = best.item;
  return {fmt::format("Alone, {} in messages of {} takes {}.", bytes_text(item.total),
                      size_text(item), format_time(best[&Figures::comm_us].median)),
          Tone::fine,
          {},
          {},
          {"With nothing beside it, its slowdown only shows the noise."}};
}

/// Of a kernel beside a collective. `choice` is empty, or says which settings to use.
Conclusion what_overlap_does(const Contest& contest, const Decision& decision,
                             const Conclusion& choice) {
  const Summary& best = contest.chosen();
  const bool chooses_settings = has_settings(contest);
  Conclusion overlap = best.missed_each_other() && chooses_settings
                           ? Conclusion{"Nothing overlapped with those settings."}
                           : whether_overlap_pays(contest, decision);
  if (overlap.verdict.empty() && !chooses_settings)
    overlap.verdict = "Whether overlap pays was not measured.";
  overlap.reasons.push_back(harm_to_compute(best));
  if (decision.stops_short_of_ddp && contest.pick != nullptr) {
    overlap.caveats.emplace_back(
        "The sizes stop short of DDP's own 25 MiB, which may be better still.");
  }
  if (chooses_settings) {
    return decision.overlap == Verdict::below && !best.missed_each_other()
               ? followed_by(overlap, choice, "If you must overlap:")
               : followed_by(choice, overlap);
  }
  overlap.reasons.push_back(
      best_size(contest, decision.overlap == Verdict::below || decision.overlap == Verdict::tied));
  // Not among settings: one that slows the collective would raise this bound.
  overlap.details.push_back(perfect_gain(contest, decision));
  return overlap;
}

Conclusion what_it_shows(const Topic& topic) {
  const Contest& contest = topic.contest;
  const Summary& best = contest.chosen();
  const Case& item = best.item;
  const bool is_loopback = best.has(Flag::loopback);
  if (item.is_chain() && item.has_collective() && !item.has_load() && !is_loopback)
    return what_a_chain_shows(topic);
  const Decision decision = decide(contest);
  const bool chooses_settings = has_settings(contest);
  const Conclusion choice = chooses_settings ? which_settings(contest, decision)
                                             : Conclusion{best_size(contest, false), Tone::fine};
  const Contenders cases = chooses_settings ? Contenders{&best} : topic.cases;
  if (is_loopback) return followed_by(choice, what_loopback_shows(cases));
  if (item.has_load()) return followed_by(choice, what_a_load_does(cases));
  if (!item.has_collective()) return chooses_settings ? choice : control(best);
  if (!item.has_compute()) return followed_by(choice, what_a_collective_takes(best));
  return what_overlap_does(contest, decision, choice);
}

}  // namespace

std::string sustained_sentence(const Summary& summary) {
  const Sustained& sustained = summary.sustained;
  if (!sustained.was_measured()) return "";
  return fmt::format(
      "Kept up as in training, it takes {} as long as in short runs{}; the gains allow for that.",
      format_times(sustained.overlap),
      applies(sustained.clock_mhz)
          ? fmt::format(", with the clock held down to {:.0f} MHz", sustained.clock_mhz)
          : "");
}

std::string harm_to_compute(const Summary& summary) {
  if (summary.verdict(&Figures::compute_slowdown) != Verdict::above) return "";
  return fmt::format("The calls that overlap a collective take {} as long{}.",
                     format_times(summary[&Figures::compute_slowdown]),
                     summary.has(Flag::blocked) ? ", and some stall until it ends" : "");
}

Conclusion conclusion_of(const Topic& topic) {
  const Summary& best = topic.contest.chosen();
  const Case& item = best.item;
  if (best.has(Flag::shared_gpu))
    return withheld("No conclusion: the ranks took turns on one GPU.");
  if (!has_settings(topic.contest) && !item.is_chain() &&
      std::ranges::all_of(topic.cases, &Summary::missed_each_other)) {
    return withheld(
        "No conclusion: nothing overlapped.",
        {item.scheme.kind == kPaced ? "Use smaller sizes, more calls or --release at-once."
                                    : "Use a larger total or more calls."});
  }
  // Alone, a collective's time is what a host this fast gets, as it is in nccl-tests.
  if (best.is_host_limited() && item.has_compute()) {
    return withheld("No conclusion: the times are the CPU's.",
                    {sizes_limited_by_the_host(topic.cases), "Use larger sizes or shapes."});
  }

  Conclusion result = what_it_shows(topic);
  result.reasons.push_back(sustained_sentence(best));
  // On an H100, PCIe copies slow the events themselves, which doubles the apparent harm.
  if (best.has(Flag::stamps) && item.has_compute() && (item.has_load() || item.has_collective())) {
    result.reasons.push_back(
        fmt::format("CUDA events affect the slowdown: without them, all the kernels together take "
                    "{} as long at {}.",
                    format_times(best[&Figures::stream_slowdown]), size_text(item)));
  }
  result.caveats.push_back(best.has(Flag::launch_bound)
                               ? "These times include the CPU's delay in launching the work."
                               : sizes_limited_by_the_host(topic.cases));
  return result;
}

Conclusion conclusion_of(const std::vector<Summary>& series) {
  const std::vector<Topic> topics = topics_in(series);
  return topics.empty() ? Conclusion{} : conclusion_of(topics.front());
}

}  // namespace overlap
