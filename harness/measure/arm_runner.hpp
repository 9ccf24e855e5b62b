#pragma once

#include "harness/backend/collective.hpp"
#include "harness/measure/arm_schedule.hpp"
#include "harness/measure/schedule_runner.hpp"

namespace overlap {

/// Runs arms over the kernel, collective and load of one series. All ranks make the same calls.
class ArmRunner {
 public:
  /// Sets up what the case needs. If any rank cannot, all throw Unsupported with the same reason.
  /// It shares the memory of its `rivals`, which do the same work: a contest then fits where one
  /// case does, and where a buffer happens to lie favours no one.
  ArmRunner(const RankContext& context, const Case& item,
            const std::vector<const ArmRunner*>& rivals = {});

  void warm_up(const Work& work);
  Timeline measure(const Work& work, Timing stamps, std::string_view arm);

  /// As the case would, but with no other collective to align the ranks.
  void send_alone(const Message& message);

  /// Poisons the outputs and runs the work, which sends each message `repeats` times. Describes a
  /// wrong output on any rank, or is empty.
  std::string find_error(Work work, int repeats, bool is_warm_up);

  /// Names the case in deadlines, errors and profiles.
  void set_label(std::string label) { label_ = std::move(label); }
  int load_streams() const { return load_ ? load_->streams() : 0; }
  std::vector<std::string> notes() const;
  /// For a bare loop, which must use the same memory.
  Workload& workload() const { return *workload_; }
  const Collective& collective() const { return *collective_; }

 private:
  void borrow_from(const ArmRunner& rival);
  void set_up();
  void poison_outputs();
  RunSetup setup_of(const Work& work, std::string_view arm) const;
  void launch(const Work& work, Stream stream, std::size_t number) const;

  RankContext context_;
  Case item_;
  std::string label_;
  std::vector<std::string> notes_;
  std::shared_ptr<Workload> workload_;
  std::shared_ptr<Collective> collective_;
  std::shared_ptr<Load> load_;
};

}  // namespace overlap
