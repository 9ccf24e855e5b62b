#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/results/reported_run.hpp"
#include "harness/base/units.hpp"

namespace overlap {

// Many folders or logs of the same work: the hosts of a fleet, or the nights of one host.

/// One kind of time, against the other members', over the cases that it shares with them.
struct Standing {
  std::map<std::string, double> log_times;  // by the work, which is named alike in every member

  double relative = kNone;  // over the typical member's: the geometric mean of its cases
  std::size_t shared_cases = 0;
  std::set<std::string> apart;  // the work in which it stands apart, if it is an outlier
  double apart_by = kNone;      // the same ratio, over that work
};

/// A folder or a log.
struct Member {
  std::string name, host, created;
  std::string kind;                            // members of one kind should all have the same cases
  std::string setup;                           // "2 ranks of the host back end"
  std::string why_other_cases;                 // where it knows
  std::map<std::string, std::string> skipped;  // its work that was not measured, and why
  std::vector<std::string> faults;             // each like "failed: ...", to follow its name
  Standing time, link;
  std::map<std::string, std::pair<int, std::string>> cases;  // its own ranks and name for each work

  bool is_outlier() const { return !faults.empty() || !time.apart.empty() || !link.apart.empty(); }
  /// With its hosts and date.
  std::string full_name() const;
};

/// Fills in the standings, and adds a fault to each member that cannot be compared.
void rank_members(std::vector<Member>& members);

/// A sentence for each fault. These come before all other conclusions.
std::vector<std::string> fault_sentences(const std::vector<Member>& members);
/// Empty for a member whose times do not stand apart.
std::string outlier_sentence(const Member& member);
/// For members of which none stands apart. `noun` is "folder" or "log".
std::string spread_sentence(const std::vector<Member>& members, std::string_view noun);

/// "takes 1.50x as long".
std::string times_as_long(double ratio);

/// A lasting change between the nights of one host.
struct ChangePoint {
  std::size_t first;  // the position of the first night after it
  double ratio;       // the time after over the time before
};

/// `nights` are relative times, in order of date.
std::optional<ChangePoint> find_step(const std::vector<double>& nights);

/// The folders as ranked members, in the order given.
std::vector<Member> members_of(const std::vector<ShownFolder>& folders);

}  // namespace overlap
