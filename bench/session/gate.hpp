#pragma once

#include <set>
#include "harness/plan/plan.hpp"

namespace overlap {

/// What a run that is meant for a gate does beyond measuring. As it stands, this one does nothing.
class Gate {
 public:
  Gate() = default;
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  virtual ~Gate() = default;

  /// Called for each number of ranks, before any is measured with it.
  virtual void prepare(Plan& /*plan*/) const {}
  /// The contests that need another set of launches, after `sets` of them.
  virtual std::set<std::string> due_again(const Plan& /*plan*/, int /*sets*/) const { return {}; }
  /// Whether the verdict is printed in the place of the run's own report.
  virtual bool has_verdict() const { return false; }
  /// Takes the exit code of a run that reached every case, and returns the program's.
  virtual int conclude(const std::string& /*folder*/, int exit_code) const { return exit_code; }
};

}  // namespace overlap
