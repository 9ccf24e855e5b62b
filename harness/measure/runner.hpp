#pragma once

#include <string>

#include "harness/measure/schedule.hpp"
#include "harness/measure/workspace.hpp"

namespace overlap {

/// Runs the program of any case, on either back end. All ranks make the same calls.
class Runner {
 public:
  explicit Runner(const RankContext& means) : context(means), workspace_(means) {}

  /// Before a program's first run. Returns notes on the case's settings. If any rank cannot run it,
  /// all throw Unsupported with the same reason.
  std::vector<std::string> prepare(const Case& item, const Program& program);

  /// With no gate, for first launches: those can load code or connect to peers, which waits for the
  /// device and would deadlock behind a gate.
  void warm_up(const Case& item, const Program& program) const;
  /// The ranks start together. A run that is void on any rank is repeated on all. `name` stands for
  /// the run in deadlines, errors and profiles.
  Timeline measure(const Case& item, const Program& program, Timing timing,
                   std::string_view name) const;
  /// As the case would, but with no other collective to align the ranks.
  void send_alone(const Case& item, const Transfer& transfer) const;
  /// Poisons the outputs and runs the program. Describes a wrong output on any rank, or is empty.
  std::string find_error(const Case& item, const Program& program, bool is_warm_up) const;

  const Workspace& workspace() const { return workspace_; }

  const RankContext context;

 private:
  Workspace workspace_;
};

}  // namespace overlap
