#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "harness/base/statistics.hpp"
#include "harness/cases/case.hpp"
#include "harness/cases/model.hpp"
#include "harness/output/console.hpp"

namespace overlap {

/// As often as a gate needs.
inline constexpr int kAutoLaunches = -1;

/// How cases are measured. A resumed run must use the same.
struct Method {
  int rounds = 0;  // 0: adaptive
  double precision = 0.02;
  double budget_s = 5;  // for each case; in a search, for all of them, or 0 for no limit
  bool check = true;
  std::uint32_t seed = 1;
  bool observe = false;
  bool exhaustive = false;
  int launches = 0;                         // starts of the ranks, as asked for; 0: the default
  std::optional<int> optimizer_bytes = {};  // of state for each trained parameter; nothing: Adam's

  // These belong to one launch's share of it, and are not saved.
  int least_rounds = kLeastRounds;
  double launch_number = 0;
  int sustain_after = 0;  // the round that the sustained runs follow; 0: there are none

  bool operator==(const Method&) const = default;
};

struct Settings {
  BackendKind backend = BackendKind::automatic;
  int ranks = 0;                 // 0: the back end's default
  std::vector<int> rank_counts;  // where several were asked for
  std::string output;
  Format format = Format::table;
  double timeout_s = 120;
  std::string timeline;
  std::string model;
  int batch = 0, seq = 0;  // of a Hugging Face model's micro-batch; 0 for a model file
  bool checkpointing = false;
  std::string python = "python3";
  double fit_link_us = 0;  // 0: the sizes stay as they were given
  Bytes max_memory = 0;    // for a search's candidates; 0: no limit
  Method method;
};

/// Everything the front program hands to the workers, already validated.
struct Plan {
  std::string command;
  std::string command_line;
  Settings settings;
  bool resume = false;
  bool live_progress = false;  // the user's standard error is a terminal
  std::string report_path;     // where the front program collects the report, if it is still there
  std::string roll_path;       // where each worker tells the front program that it has started
  std::vector<Case> cases;
  std::set<std::string> open_axes;  // those that the user has left for a search to vary
  std::vector<std::string> notes;
  Model model;
  Variables env;  // these workers were started with it, and measure the cases that ask for it
  Variables replaced_env;                  // what the user's shell had instead
  int launch_number = 0;                   // how often they have been started with it before
  bool restarts = false;                   // for every case, and not only for a contest of envs
  std::map<std::string, int> pilot_calls;  // that a new folder starts with
  Screen screen;                           // that the report is for
  std::map<std::string, std::string> kernel_files;  // the user's, as typed and as found
};

// A launch is one start of the ranks. Values of the env axis cannot share a process, so they take
// turns over several. A gate needs several to know how much one start differs from the next.

inline constexpr int kMostLaunches = 30;

/// How often the ranks are started for each of these cases, which are one contest. A gate may
/// follow such a set of launches with more sets.
int launches_for(const std::vector<Case>& contest, const Plan& plan);

/// The part of the rounds, or of the budget, that falls to one launch of a set.
Method share_of_launch(Method method, int number, int launches);

/// "launch 2/6 of NCCL_ALGO=Ring, " for a line of progress, or nothing where there is one launch.
std::string launch_label(const Plan& plan, int launches);

}  // namespace overlap
