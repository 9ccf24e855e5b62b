#include "bench/advice/chain_sentences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bench/advice/case_tables.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

Conclusion decision_on(const Contest& contest, const Summary& cut) {
  const Estimate gain = contest.gain_over_serial(cut);
  const std::string figure = fmt::format("in {} the chain is {} as fast as uncut",
                                         size_text(cut.item), format_times(gain));
  const bool has_rival = std::ranges::any_of(contest.contenders, [&](const Summary* each) {
    return each->item.pieces > 1 && each->item.pieces != cut.item.pieces;
  });
  const Verdict verdict = verdict_on_cutting(contest);
  if (verdict == Verdict::above) return {fmt::format("Cutting pays: {}.", figure), Tone::act};
  if (verdict == Verdict::below || verdict == Verdict::tied) {
    return {fmt::format("Do not cut: {}{}{}.", figure,
                        gain.median > 1 ? ", which is too little to count" : "",
                        has_rival ? ", and that is its best" : ""),
            Tone::fine};
  }
  return {fmt::format(
      "Whether cutting pays is inconclusive: {}; {}.", figure,
      gain.count < kLeastRounds ? "a verdict needs 10 rounds" : "more rounds would narrow this")};
}

std::string busy_expert_sentence(const Case& item) {
  if (item.imbalance == 1 || !has_collective(item.chain, CollectiveKind::all_to_all)) return "";
  return fmt::format(
      "Rank {} gets {} times the mean of the tokens, so the others wait for its experts.",
      kBusiestRank, item.imbalance);
}

/// One size of a sweep of shapes.
struct SizeVerdict {
  std::string size;
  Verdict verdict;
};

/// "all-gather + gemm", and the rest of the work.
std::string form_of(const Topic* topic) {
  const Case& item = topic->cases.front()->item;
  std::vector<std::string> stages;
  for (const ChainStage& stage : item.chain)
    stages.push_back(stage.sends() ? name_of(stage.collective)
                                   : std::string(stage.kernel.type->name));
  const std::string rest = name_on(item, [](const Axis& axis) {
    return axis.role == AxisRole::work && axis.name != "chain" && axis.name != "dtype";
  });
  return join(stages, " + ") + (rest.empty() ? "" : " (" + rest + ")");
}

const Chain& chain_of(const Topic* topic) { return topic->cases.front()->item.chain; }

/// Those of its first kernel, which for a GEMM are the tokens.
std::uint64_t rows_of(const Chain& chain) {
  return std::ranges::find(chain, false, &ChainStage::sends)->kernel.rows;
}

/// By their rows where those tell them apart and grow with the bytes.
std::vector<std::string> size_names(const std::vector<const Topic*>& by_size) {
  const auto grows = [&](auto measure) {
    return std::ranges::adjacent_find(by_size, std::greater_equal(), [&](const Topic* each) {
             return measure(chain_of(each));
           }) == by_size.end();
  };
  std::vector<std::string> sizes;
  for (const Topic* each : by_size) {
    const Chain& chain = chain_of(each);
    sizes.push_back(grows(rows_of)    ? fmt::format("{} rows", rows_of(chain))
                    : grows(bytes_of) ? bytes_text(bytes_of(chain)) + " sent"
                                      : format_chain(chain));
  }
  return sizes;
}

/// Of the fastest case in that many pieces, or with 0, in any number above one.
Verdict verdict_in(const Contest& contest, int pieces) {
  if (pieces == 0) return verdict_on_cutting(contest);
  const auto found = std::ranges::find(
      contest.placings, pieces, [](const Placing& each) { return each.summary->item.pieces; });
  return found == contest.placings.end() ? Verdict::none : contest.overlap_verdict(*found->summary);
}

/// "pays from 4096 rows on, and not at 2048 rows". Empty if fewer than two sizes have a verdict.
std::string from_what_size(const std::vector<const Topic*>& by_size, int pieces) {
  const std::vector<std::string> sizes = size_names(by_size);
  std::vector<SizeVerdict> all;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (const Verdict verdict = verdict_in(by_size[i]->contest, pieces); verdict != Verdict::none)
      all.push_back({sizes[i], verdict});
  }
  if (all.size() < 2) return "";
  const auto pays = [](const SizeVerdict& each) { return each.verdict == Verdict::above; };
  const auto first = std::ranges::find_if(all, pays);
  if (first == all.end())
    return fmt::format("was not shown to pay at any size up to {}", all.back().size);
  if (!std::all_of(first, all.end(), pays)) {
    std::vector<std::string> paying;
    for (const SizeVerdict& each : all) {
      if (pays(each)) paying.push_back(each.size);
    }
    return fmt::format("has no single threshold: it pays at {} only", all_of_text(paying));
  }
  if (first == all.begin()) return fmt::format("pays at every size, down to {}", first->size);
  const SizeVerdict& below = *std::prev(first);
  return fmt::format("pays from {} on, and {} at {}", first->size,
                     below.verdict == Verdict::inconclusive ? "is inconclusive" : "does not",
                     below.size);
}

}  // namespace

const Summary* cut_case_of(const Contest& contest) {
  if (contest.chosen().item.pieces > 1) return &contest.chosen();
  const auto fastest = std::ranges::find_if(
      contest.placings, [](const Placing& each) { return each.summary->item.pieces > 1; });
  return fastest == contest.placings.end() ? nullptr : fastest->summary;
}

Verdict verdict_on_cutting(const Contest& contest) {
  const Summary* const cut = cut_case_of(contest);
  if (cut == nullptr) return Verdict::none;
  const Verdict verdict = contest.overlap_verdict(*cut);
  return verdict == Verdict::above && cut != &contest.chosen() ? Verdict::inconclusive : verdict;
}

Conclusion whether_cutting_pays(const Topic& topic) {
  const Contest& contest = topic.contest;
  const Summary* const cut = cut_case_of(contest);
  if (cut == nullptr) {
    return {fmt::format("Uncut, it takes {}, and nothing overlaps.",
                        format_time(contest.chosen()[&Figures::overlap_us].median)),
            Tone::unsure,
            {"No cut was measured.", busy_expert_sentence(contest.best().item)}};
  }
  Conclusion result = decision_on(contest, *cut);
  result.reasons = {where_the_time_goes(*cut)};
  const auto pieces_of = [](const Summary* each) { return each->item.pieces; };
  if (cut == contest.pick && contest.contenders.size() > 2 &&
      pieces_of(cut) == pieces_of(std::ranges::max(contest.contenders, {}, pieces_of)))
    result.reasons.push_back(fmt::format("To try more pieces, give --pieces {},{}.", pieces_of(cut),
                                         2 * pieces_of(cut)));
  return result;
}

std::string link_limit_sentence(const Summary& cut) {
  constexpr double kNearlyAll = 0.9;
  const double whole_us = cut[&Figures::overlap_us].median;
  const double comm_us = cut[&Figures::comm_us].median;
  if (comm_us < kNearlyAll * whole_us) return "";
  return fmt::format("The link is the limit: the collectives alone take {} of the {}.",
                     format_time(comm_us), format_time(whole_us));
}

std::string where_the_time_goes(const Summary& cut) {
  const auto time = [&](Figure figure) { return format_time(std::abs(cut[figure].median)); };
  // Smaller pieces can fit the cache, and noise can fall either way.
  const auto verb = [&](Figure figure, const char* usual) {
    return std::round(cut[figure].median) < 0 ? "saves" : usual;
  };
  return trim(fmt::format(
      "Uncut, it takes {}. In {} it takes {}: cutting {} {}, overlap wins back {}, and the pieces "
      "slowing each other {} {}. {}",
      time(&Figures::serial_us), size_text(cut.item), time(&Figures::overlap_us),
      verb(&Figures::cutting_cost_us, "costs"), time(&Figures::cutting_cost_us),
      time(&Figures::overlap_saving_us), verb(&Figures::contention_us, "costs"),
      time(&Figures::contention_us), busy_expert_sentence(cut.item)));
}

std::vector<std::string> short_chain_names(const std::vector<const Topic*>& chains) {
  std::vector<std::string> names;
  for (const Topic* each : chains)
    names.push_back(fmt::format("{}, {} rows", form_of(each), rows_of(chain_of(each))));
  const std::vector<std::string> shortened = names;
  for (std::size_t i = 0; i < chains.size(); ++i) {
    if (std::ranges::count(shortened, shortened[i]) > 1) names[i] = work_heading(chains[i]->cases);
  }
  return names;
}

std::string estimate_sentence(const Contenders& chains) {
  std::vector<std::string> libraries;
  std::set<std::string> types;
  for (const Summary* each : chains) {
    if (!each->item.is_chain()) continue;
    const bool has_experts = has_collective(each->item.chain, CollectiveKind::all_to_all);
    add_new_notes({has_experts ? "DeepEP" : "Megatron's --tp-comm-overlap (TransformerEngine)"},
                  libraries);
    if (has_experts) types.insert(name_of(each->item.dtype));
  }
  if (libraries.empty()) return "";
  return fmt::format(
      "For {}, this is only an estimate of whether overlap can pay. Such libraries send with "
      "their own kernels, not NCCL's.{}",
      all_of_text(libraries),
      types.empty()
          ? ""
          : fmt::format(" A GEMM that stands for experts is dense, not grouped, and the "
                        "tokens travel as {}: for an fp8 dispatch, give its smaller size.",
                        join({types.begin(), types.end()}, " or ")));
}

std::vector<std::string> threshold_sentences(const std::vector<Topic>& topics) {
  std::vector<const Topic*> chains;
  for (const Topic& each : topics) {
    if (each.cases.front()->item.is_chain()) chains.push_back(&each);
  }
  std::vector<std::string> sentences;
  for (std::vector<const Topic*>& alike : group_by(chains, form_of)) {
    sort_by(alike, [](const Topic* each) {
      return std::pair(bytes_of(chain_of(each)), each->cases.front()->item.compute.flops);
    });
    const std::string any = from_what_size(alike, 0);
    if (any.empty()) continue;
    const std::string two = has_collective(chain_of(alike.front()), CollectiveKind::all_to_all)
                                ? from_what_size(alike, 2)
                                : "";
    sentences.push_back(fmt::format(
        "Cutting {} {}.{}", form_of(alike.front()), any,
        two.empty() ? ""
                    : fmt::format(" As two micro-batches it {}, which estimates the token "
                                  "threshold of vLLM's dual-batch overlap.",
                                  two == any ? "does the same" : two)));
  }
  return sentences;
}

}  // namespace overlap
