#pragma once

#include "harness/backend/collective.hpp"
#include "harness/backend/workload.hpp"
#include "harness/measure/schedule.hpp"
#include "harness/ranks/group.hpp"

namespace overlap {

/// One rank's means of measuring.
struct Bench {
  const Group& group;
  Backend& backend;
  const Kernels& kernels;
};

/// Runs schedules over the kernel, collective and load of one series. All ranks make the same
/// calls.
class Executor {
 public:
  /// Sets up what the case needs. If any rank cannot, all throw Unsupported with the same reason.
  Executor(const Bench& bench, const Case& item);

  /// With no gate, for first launches: those can load code or connect to peers, which waits for the
  /// device and would deadlock behind a gate.
  void warm_up(const Work& work);

  /// The ranks start together from a gate. A run that is void on any rank is repeated on all.
  Timeline measure(const Work& work, Stamps stamps, std::string_view arm);

  void poison_outputs();
  /// Describes a wrong output of the last run on any rank, or is empty.
  std::string find_error(const Work& work) const;

  /// Names the case in deadlines, errors and profiles.
  void set_label(std::string label) { label_ = std::move(label); }
  int load_lanes() const { return load_ ? load_->lanes() : 0; }
  std::vector<std::string> notes() const;

 private:
  void set_up(const Case& item);
  std::optional<Timeline> run(const Schedule& schedule, std::string_view arm, bool gated);
  void enqueue(const Schedule& schedule, const Step& step);

  Bench bench_;
  std::string label_;
  std::unique_ptr<Workload> workload_;
  std::unique_ptr<Collective> collective_;
  std::unique_ptr<Load> load_;
};

}  // namespace overlap
