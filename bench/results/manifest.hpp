#pragma once

#include <map>
#include <set>

#include <algorithm>
#include "harness/figures/summary.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// What a folder holds. Each is spelt as the command that makes it.
enum class ResultKind { sweep, explanation, tuning };

inline Names<ResultKind> spellings_of(ResultKind /*tag*/) {
  using enum ResultKind;
  return {"kind of result", {{"run", sweep}, {"explain", explanation}, {"tune", tuning}}};
}

inline constexpr int kFormatVersion = 1;

/// The kind of a folder that holds a run for each number of ranks, and no cases of its own.
inline constexpr const char* kScalingKind = "scaling";

/// manifest.json: what was asked for, and on what.
struct Manifest {
  ResultKind kind = ResultKind::sweep;
  std::string command;
  std::string created;
  BackendKind backend = BackendKind::host;
  Method method;
  std::vector<std::string> notes;
  Machine machine;
  std::vector<Case> cases;
  std::map<std::string, int> pilot_calls;
  std::set<std::string> transports;   // empty where NCCL's log was not read
  std::vector<Case> added_cases;      // `explain`'s loads and controls
  Model model;                        // that `tune` replayed
  std::vector<double> layer_us;       // what each of its layers took alone
  std::vector<std::string> findings;  // notes that came of measuring
  Bytes device_bytes = 0;             // that `tune` found free on the fullest GPU; 0: unknown
  std::string python;                 // of its py: kernels, if the user named one
  std::string model_name;             // as the user gave it
  bool checkpointing = false;         // was asked for with the model
  bool has_fabric_variables = true;   // without this, only UCX_TLS of them was recorded
  std::map<std::string, std::string> kernel_checksums;  // of the user's files, as they were typed
};

Manifest make_manifest(const Plan& plan, const Machine& machine);
std::string manifest_text(const Manifest& manifest);
/// Throws InputError.
Manifest parse_manifest(const std::string& text);

RunFacts facts_of(const Manifest& manifest);

/// How many of the cases have had all their launches.
template <typename Cases>
std::size_t count_finished(const Cases& cases) {
  return static_cast<std::size_t>(
      std::ranges::count_if(cases, [](const auto& each) { return each.stage != Stage::partial; }));
}

/// `explain` saves all of its cases at once.
bool is_unfinished(const Manifest& manifest, std::size_t finished);

/// What a reader must know before the figures, once `finished` of the cases have been measured.
std::vector<std::string> notes_of(const Manifest& manifest, std::size_t finished);

/// Whatever could explain a change between two runs, by name, with the ranks' values merged.
std::map<std::string, std::string> describe_environment(const Manifest& manifest);

/// Why results of `now` must not be added to those of `saved`, or empty.
std::string why_not_resumable(const Manifest& saved, const Manifest& now);

}  // namespace overlap
