#pragma once

#include <set>

#include "bench/trace/readers/chrome_event.hpp"
#include "harness/base/errors.hpp"

namespace overlap {

/// The trace is of a job on CPUs, and so has to be read with Detail::operators.
class NeedsOperators : public InputError {
  using InputError::InputError;
};

/// Gathers a PyTorch profiler trace, in the old dialect ("Kernel", "Operator") or the new.
class PytorchEvents final : public ChromeDialect {
 public:
  explicit PytorchEvents(Detail detail) : detail_(detail) {}

  void add(const ChromeEvent& event) override;
  bool recognised() const override { return recognised_; }
  /// Throws InputError where there is no kernel and no call of Gloo's, or NeedsOperators.
  Trace finish(const ChromeHeader& header) override;

 private:
  DeviceActivity* device_of(const ChromeEvent& event);
  void add_gpu_annotation(const ChromeEvent& event);
  void add_step(const ChromeEvent& event, bool on_gpu);
  int message_of(const ChromeEvent& event);
  TextId array_text(std::string_view array);
  bool settle_devices();
  void add_device_work(const ChromeEvent& event, bool is_kernel);
  bool is_wanted(const ChromeEvent& event);
  void add_operator(const ChromeEvent& event, bool is_annotation);
  void add_launch(const ChromeEvent& event);

  Detail detail_;
  GpuTrace trace_;
  bool recognised_ = false;
  std::set<std::string, std::less<>> launching_processes_;
  std::map<TextId, std::size_t> products_;  // that were kept, of each thread
  std::string scratch_;
};

}  // namespace overlap
