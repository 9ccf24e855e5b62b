#pragma once

#include "bench/predict/prediction.hpp"
#include "harness/model/plan.hpp"

namespace overlap::inline predict {

/// Where the figures came from, in words.
struct Sources {
  std::string backend;  // of the link: "cuda", "host", "simulated" or "nccl-tests"
  std::vector<std::string> notes;
};

/// Each what-if's predictions, serial first. The first what-if is the link as it was measured.
using Predictions = std::vector<std::vector<Prediction>>;

/// What a reader must know before the figures.
std::vector<std::string> prediction_notes(const Basis& basis, const Sources& sources,
                                          const Predictions& predictions);

/// A what-if's best policy, and its gain.
std::string prediction_conclusion(const Basis& basis, const Predictions& predictions,
                                  std::size_t what_if);
std::string what_if_name(const WhatIf& what_if);
std::string bucket_name(const PolicySpec& policy);

/// CSV has no place for the notes.
std::string prediction_report(const Basis& basis, const Sources& sources,
                              const Predictions& predictions, Format format);

}  // namespace overlap::inline predict
