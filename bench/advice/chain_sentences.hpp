#pragma once

#include "bench/advice/conclusion.hpp"
#include "bench/advice/decision.hpp"

namespace overlap {

/// Whether to cut the topic's chain, and where its time goes.
Conclusion whether_cutting_pays(const Topic& topic);

/// The cut case that the sentences speak of: the chosen one, or else the fastest. Null if none was
/// measured.
const Summary* cut_case_of(const Contest& contest);

/// Of that case against the uncut chain. It is `above` only if the cut case was chosen.
Verdict verdict_on_cutting(const Contest& contest);

/// That the link leaves no room for any remedy, or empty.
std::string link_limit_sentence(const Summary& cut);

/// What the cutting, the overlap and the contention of one cut chain come to.
std::string where_the_time_goes(const Summary& cut);

/// "all-gather + gemm, 4096 rows" for each chain, or its whole name where that would not be enough.
std::vector<std::string> short_chain_names(const std::vector<const Topic*>& chains);

/// What a chain's figures cannot stand for, in a sentence or two.
std::string estimate_sentence(const Contenders& chains);

/// For chains that differ in their sizes alone, a sentence on the size from which cutting pays.
std::vector<std::string> threshold_sentences(const std::vector<Topic>& topics);

}  // namespace overlap
