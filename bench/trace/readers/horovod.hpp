#pragma once

#include "bench/trace/readers/chrome_event.hpp"

namespace overlap {

/// Gathers a Horovod timeline, in which each pid is a tensor with a stack of open stages.
class HorovodEvents final : public ChromeDialect {
 public:
  void add(const ChromeEvent& event) override;
  bool recognised() const override { return recognised_; }
  Trace finish(const ChromeHeader& header) override;

 private:
  struct OpenStage {
    StageSpans* stage;
    Ns begin;
  };
  /// A rank reported a tensor ready.
  struct Mark {
    int rank;
    Ns time;
    std::size_t cycle;
  };
  struct Tensor {
    TensorTimeline timeline;
    std::vector<OpenStage> open;
    std::vector<Mark> marks;  // of the open negotiation
    bool was_marked = false;
  };

  void begin(Tensor& tensor, std::string_view name, Ns time);
  void end(Tensor& tensor, const ChromeEvent& event, Ns time);
  void end_negotiation(Tensor& tensor);

  std::map<std::int64_t, Tensor> tensors_;
  Negotiations negotiations_;
  std::size_t cycles_ = 0;  // stays 0 without HOROVOD_TIMELINE_MARK_CYCLES
  std::size_t unpaired_ = 0;
  bool recognised_ = false;
};

}  // namespace overlap
