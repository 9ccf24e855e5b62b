#pragma once

#include "bench/trace/readers/chrome_dialect.hpp"

namespace overlap::inline trace {

/// Gathers a PyTorch profiler trace, in the old dialect ("Kernel", "Operator") or the new.
class PytorchEvents final : public ChromeDialect {
 public:
  explicit PytorchEvents(Detail detail) : detail_(detail) {}

  void add(const ChromeEvent& event) override;
  bool recognised() const override { return recognised_; }
  /// Throws InputError where there is no kernel.
  Trace finish(const ChromeHeader& header) override;

 private:
  void add_device_work(const ChromeEvent& event, bool is_kernel);
  void add_operator(const ChromeEvent& event, bool is_annotation);
  void add_launch(const ChromeEvent& event);

  Detail detail_;
  GpuTrace trace_;
  bool recognised_ = false;
  std::size_t unplaced_kernels_ = 0;
  std::string scratch_;
};

}  // namespace overlap::inline trace
