#include "bench/run/overview.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "bench/advice/case_tables.hpp"
#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/sentences.hpp"
#include "bench/run/slowdown_matrix.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

// These keep the answer on a screen of 24 lines. The details have everything.
constexpr std::size_t kMostRows = 8;
constexpr std::size_t kMostNames = 3;
constexpr std::size_t kMostPastedLines = 12;

/// A topic, with a name that tells it from the others.
struct Workload {
  const Topic* topic;
  std::string name;
  Decision decision;

  const Contest& contest() const { return topic->contest; }
  const Summary& chosen() const { return contest().chosen(); }
  bool is_chain() const { return chosen().item.is_chain(); }
  bool offers_a_choice() const { return !chosen().has_stand_in() || has_settings(contest()); }
  bool can_pay() const {
    return !chosen().has_stand_in() && chosen().item.has_compute() &&
           chosen().item.has_collective();
  }
  /// The changes to make, without the size.
  std::string settings() const {
    Factors changed = decision.to_set;
    std::erase_if(changed, [](const Factor& each) { return each.is("size") || each.is("pieces"); });
    return contest().favourite == nullptr ? "" : factors_text(changed, decision.advised);
  }
};

using Workloads = std::vector<Workload>;

template <typename Predicate>
Workloads those(Workloads workloads, Predicate holds) {
  std::erase_if(workloads, std::not_fn(holds));
  return workloads;
}

std::string name_among(const Topic& topic, const Factors& varied) {
  const Case& item = topic.contest.chosen().item;
  std::vector<std::string> parts;
  for (const Factor& factor : varied) {
    if (factor.is("size") || factor.is("chain") || factor.is("pieces") ||
        std::ranges::count(topic.contest.factors, factor) > 0)
      continue;
    const bool speaks_for_itself = factor.is("compute") || factor.is("collective");
    if (factor.is("compute") && !item.has_compute())
      parts.emplace_back("no kernel");
    else if (speaks_for_itself || !factor.is_default_in(item))
      parts.push_back(speaks_for_itself ? factor.value_in(item) : factor.text_in(item));
  }
  return parts.empty() ? work_heading(topic.cases) : join(parts, ", ");
}

Workloads workloads_of(const std::vector<Topic>& topics) {
  std::vector<const Topic*> chains;
  Contenders others;
  for (const Topic& each : topics) {
    if (each.contest.chosen().item.is_chain())
      chains.push_back(&each);
    else
      others.push_back(&each.contest.chosen());
  }
  const Factors varied = varied_factors(others);
  const std::vector<std::string> chain_names = short_chain_names(chains);
  auto chain_name = chain_names.begin();
  Workloads workloads;
  for (const Topic& each : topics) {
    const bool is_chain = each.contest.chosen().item.is_chain();
    workloads.push_back(
        {&each, is_chain ? *chain_name++ : name_among(each, varied), decide(each.contest)});
  }
  return workloads;
}

std::string names_of(const Workloads& workloads) {
  std::vector<std::string> names;
  for (const Workload& each : workloads) names.push_back(each.name);
  return some_of_text(names, kMostNames);
}

/// "2 of the 3 chains", or "all 3 chains".
std::string share_text(std::size_t some, std::size_t all, const std::string& noun) {
  if (some < all) return fmt::format("{} of the {}", some, counted(all, noun));
  return all == 1 ? "the " + noun : (all == 2 ? "both " + noun + "s" : "all " + counted(all, noun));
}

/// The verdict beside it says whether the figure is more than noise.
Cell bare_ratio(const Estimate& ratio) {
  return Cell::ratio(ratio).shown_as(format_number(ratio.median, 2, "x"));
}

std::string pays_word(Verdict verdict) {
  switch (verdict) {
    case Verdict::above: return "yes";
    case Verdict::below:
    case Verdict::tied: return "no";
    case Verdict::inconclusive: return "unclear";
    case Verdict::none: break;
  }
  return "";
}

std::string choice_text(const Workload& each) {
  const Contest& contest = each.contest();
  if (contest.pick == nullptr) return "";
  if (!each.decision.any_is_slower && each.decision.by_default == nullptr) return "any";
  if (!has_settings(contest)) return size_text(contest.pick->item);
  return each.decision.to_set.empty() ? "the default"
                                      : factors_text(each.decision.to_set, each.decision.advised);
}

Row kernel_row(const Workload& each) {
  const Decision& decision = each.decision;
  const Summary& chosen = each.chosen();
  Row row;
  row.add("name", each.name);
  row.add("choice", choice_text(each));
  row.add("default", bare_ratio(decision.gain_over_default).shown_if(!each.settings().empty()));
  row.add("slowdown", bare_ratio(chosen[&Figures::compute_slowdown]));
  row.add("gain", bare_ratio(decision.gain_over_serial));
  row.add("pays", pays_word(decision.overlap));
  return row;
}

Row chain_row(const Workload& each) {
  const Summary* const fastest_cut = cut_case_of(each.contest());
  const Summary& cut = fastest_cut == nullptr ? each.chosen() : *fastest_cut;
  Row row;
  row.add("name", each.name);
  row.add("pieces", Cell::count(cut.item.pieces));
  row.add("settings", each.settings());
  row.add("gain", bare_ratio(each.contest().gain_over_serial(cut)));
  row.add("pays", pays_word(verdict_on_cutting(each.contest())));
  return row;
}

void add_table(Report& report, const Workloads& workloads, Row (*row_of)(const Workload&),
               const std::vector<Heading>& headings) {
  if (workloads.empty()) return;
  Table table;
  for (std::size_t i = 0; i < std::min(workloads.size(), kMostRows); ++i)
    table.add(row_of(workloads[i]));
  report.table(table.view(headings).without_empty_columns());
  if (workloads.size() > kMostRows)
    report.item(fmt::format("Not shown: {} more.", workloads.size() - kMostRows));
}

Conclusion on_settings(const Workloads& all) {
  const Workloads judged = those(all, [](const Workload& each) {
    return each.contest().favourite != nullptr &&
           std::ranges::any_of(each.contest().factors, [](const Factor& factor) {
             return !factor.is("size") && !factor.is("pieces");
           });
  });
  if (judged.empty()) return {};
  const Workloads changed =
      those(judged, [](const Workload& each) { return !each.settings().empty(); });
  if (changed.empty()) return {"Keep the defaults: no setting was shown to beat them.", Tone::fine};
  const auto groups = group_by(changed, [](const Workload& each) { return each.settings(); });
  const std::string share = share_text(changed.size(), judged.size(), "workload");
  if (groups.size() > 1) {
    return {fmt::format("A change of settings helps {}, but no one setting is best for them all.",
                        share),
            Tone::act};
  }
  return {changed.size() == judged.size()
              ? fmt::format("Set {}: it beats the default for {}.", changed[0].settings(), share)
              : fmt::format("Set {} for {}, and keep the default otherwise.", changed[0].settings(),
                            names_of(changed)),
          Tone::act};
}

/// `what` is "Overlap" or "Cutting", and `refusal` how to say that it should not be done.
template <typename VerdictOf>
Conclusion on_paying(const Workloads& tried, VerdictOf verdict_of, const char* what,
                     const char* noun, const char* refusal) {
  const auto with = [&](auto... verdicts) {
    return those(tried,
                 [&](const Workload& each) { return ((verdict_of(each) == verdicts) || ...); });
  };
  const Workloads pay = with(Verdict::above);
  const Workloads lose = with(Verdict::below, Verdict::tied);
  const Workloads unclear = with(Verdict::inconclusive);
  if (pay.empty() && lose.empty() && unclear.empty()) return {};
  const std::string doubt =
      unclear.empty()
          ? ""
          : fmt::format("It is unclear for {}; a larger --budget may tell.", names_of(unclear));
  if (lose.size() == tried.size()) {
    return {fmt::format("{}: it does not pay for {}.", refusal,
                        tried.size() == 1 ? "the " + std::string(noun)
                                          : "any of the " + counted(tried.size(), noun)),
            Tone::act};
  }
  return {pay.empty()
              ? fmt::format("{} was not shown to pay for any {}.", what, noun)
              : fmt::format("{} pays for {}.", what, share_text(pay.size(), tried.size(), noun)),
          !lose.empty() ? Tone::act : (unclear.empty() ? Tone::fine : Tone::unsure),
          {lose.empty() ? "" : fmt::format("{} {}.", refusal, names_of(lose)), doubt}};
}

/// A job has one bucket size, so one that suits only some of its kernels is no advice.
bool disagree_on_buckets(const Workloads& all) {
  const Workloads reducers = those(all, [](const Workload& each) {
    return each.can_pay() && !each.is_chain() &&
           each.chosen().item.collective == CollectiveKind::all_reduce;
  });
  const auto bucket_of = [](const Workload& each) { return bucket_to_paste(each.contest()); };
  return group_by(reducers, bucket_of).size() > 1;
}

std::string rival_of(const Summary* summary) {
  const Case& item = summary->item;
  if (item.load.kind == LoadKind::sm) return fmt::format("a load on {} SMs", item.load.count);
  return item.has_load()                ? "the load " + format_load(item.load)
         : summary->has(Flag::loopback) ? "a send to itself"
                                        : name_of(item.collective) + "s";
}

/// Those that stall beside the same rivals share a sentence.
Sentences stall_sentences(Contenders cases) {
  std::erase_if(cases, [](const Summary* each) { return !each->has(Flag::blocked); });
  const auto rivals_of = [](const Contenders& of_one_victim) {
    Sentences rivals;
    for (const Summary* each : of_one_victim) add_new_notes({rival_of(each)}, rivals);
    return some_of_text(rivals, kMostNames);
  };
  Sentences sentences;
  for (const auto& alike : group_by(group_by(cases, victim_of), rivals_of)) {
    Sentences victims;
    for (const Contenders& each : alike) victims.push_back(victim_of(each.front()));
    sentences.push_back(fmt::format("Beside {}, some calls of {} stall.", rivals_of(alike.front()),
                                    some_of_text(victims, kMostNames)));
  }
  sentences.resize(std::min(sentences.size(), kMostNames));
  return sentences;
}

/// The worst of these cases, and where kernels stall.
Conclusion on_harm(Contenders cases) {
  std::erase_if(cases, [](const Summary* each) {
    return each->verdict(slowdown_figure(*each)) == Verdict::none;
  });
  if (cases.empty()) return {};
  const bool all_tied = std::ranges::all_of(cases, [](const Summary* each) {
    return each->verdict(slowdown_figure(*each)) == Verdict::tied;
  });
  std::erase_if(cases, [](const Summary* each) {
    return each->verdict(slowdown_figure(*each)) != Verdict::above;
  });
  if (cases.empty()) return {"No slowdown was shown.", all_tied ? Tone::fine : Tone::unsure};
  const Summary* const worst = std::ranges::max(
      cases, {}, [](const Summary* each) { return (*each)[slowdown_figure(*each)].median; });
  Conclusion result{fmt::format("The largest slowdown is {1}, for {0} beside {2} at {3}.",
                                victim_of(worst), format_times((*worst)[slowdown_figure(*worst)]),
                                rival_of(worst), size_text(worst->item)),
                    Tone::act, stall_sentences(cases)};
  if (!worst->item.has_load() && worst->item.has_compute())
    result.reasons.insert(result.reasons.begin(),
                          "To learn why, run explain with that kernel and size.");
  return result;
}

/// Each distinct text once, with the workloads that it is about unless that is all of them.
template <typename TextsOf>
Sentences said_once(const Workloads& all, TextsOf texts_of) {
  Sentences order;
  std::map<std::string, Workloads> about;
  for (const Workload& each : all) {
    for (const std::string& text : texts_of(each)) {
      if (text.empty()) continue;
      if (!about.contains(text)) order.push_back(text);
      about[text].push_back(each);
    }
  }
  const std::size_t hidden = order.size() - std::min(order.size(), kMostNames);
  order.resize(order.size() - hidden);
  for (std::string& text : order) {
    if (about[text].size() < all.size())
      text = fmt::format("For {}: {}", names_of(about[text]), text);
  }
  if (hidden > 0)
    order.push_back(fmt::format("The details have {}.", counted(hidden, "more warning")));
  return order;
}

}  // namespace

void add_overview_tables(Report& report, const std::vector<Topic>& topics) {
  const Workloads choices = those(workloads_of(topics), std::mem_fn(&Workload::offers_a_choice));
  const bool sets = std::ranges::any_of(choices, [](const Workload& each) {
    return !each.is_chain() && has_settings(each.contest());
  });
  add_table(report, those(choices, std::not_fn(&Workload::is_chain)), kernel_row,
            {{"workload", "name"},
             {sets ? "best setting" : "best size", "choice"},
             {"gain over default", "default"},
             {"compute slowdown", "slowdown",
              "how many times as long an overlapped call takes as one alone"},
             {"gain from overlap", "gain", "how many times as fast as no overlap"},
             {"overlap pays", "pays"}});
  add_table(report, those(choices, std::mem_fn(&Workload::is_chain)), chain_row,
            {{"chain", "name"},
             {"best number of pieces", "pieces"},
             {"settings", "settings"},
             {"gain over uncut", "gain", "how many times as fast"},
             {"cutting pays", "pays"}});
}

Conclusion overall_conclusion(const std::vector<Topic>& topics) {
  const Workloads all = workloads_of(topics);
  const Workloads payers = those(all, std::mem_fn(&Workload::can_pay));
  Contenders harmed;
  for (const Workload& each : all) {
    if (each.chosen().has_stand_in())
      std::ranges::copy(each.topic->cases, std::back_inserter(harmed));
    else if (each.can_pay() && !each.is_chain())
      harmed.push_back(&each.chosen());
  }
  Conclusion result;
  const Conclusion settings = on_settings(all);
  const bool changes = settings.tone == Tone::act;
  for (const Conclusion& part :
       {changes ? settings : Conclusion{},
        on_paying(
            those(payers, std::not_fn(&Workload::is_chain)),
            [](const Workload& each) { return each.decision.overlap; }, "Overlap", "workload",
            "Do not overlap"),
        on_paying(
            those(payers, std::mem_fn(&Workload::is_chain)),
            [](const Workload& each) { return verdict_on_cutting(each.contest()); }, "Cutting",
            "chain", "Do not cut"),
        changes ? Conclusion{} : settings, on_harm(harmed)})
    result = followed_by(result, part);
  std::ranges::copy(threshold_sentences(topics), std::back_inserter(result.reasons));
  if (disagree_on_buckets(all))
    result.reasons.emplace_back(
        "No single bucket size suits every workload; tune finds the best for a whole model.");
  result.caveats = said_once(all, [](const Workload& each) {
    Conclusion own = conclusion_of(*each.topic);
    if (own.is_withheld)
      own.caveats.insert(own.caveats.begin(), paragraph({own.verdict, paragraph(own.reasons)}));
    return own.caveats;
  });
  if (result.verdict.empty()) {
    result.verdict =
        fmt::format("There is nothing to advise on these {}.", counted(all.size(), "workload"));
    result.reasons.emplace_back("The details have their times.");
  }
  return result;
}

Paste overall_paste(const std::vector<Topic>& topics, const RunFacts& facts) {
  const Workloads choices = those(workloads_of(topics), std::mem_fn(&Workload::offers_a_choice));
  const bool with_bucket = !disagree_on_buckets(choices);
  const auto paste_of = [&](const Workload& each) {
    return paste_for(each.contest(), facts, with_bucket);
  };
  const auto groups = group_by(choices, [&](const Workload& each) { return paste_of(each).lines; });
  if (groups.size() == 1) return paste_of(choices.front());
  Paste all;
  for (const Workloads& alike : groups) {
    const Paste own = paste_of(alike.front());
    if (own.lines.empty()) continue;
    all.lines.push_back(fmt::format("# Only for {}:", names_of(alike)));
    std::ranges::copy(own.lines, std::back_inserter(all.lines));
    if (own.not_modelled.size() > all.not_modelled.size()) all.not_modelled = own.not_modelled;
  }
  if (all.lines.size() > kMostPastedLines)
    all.lines = {"# paste the lines that the details give for your workload"};
  return all;
}

}  // namespace overlap
