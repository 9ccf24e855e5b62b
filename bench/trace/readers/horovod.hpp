#pragma once

#include "bench/trace/readers/chrome_dialect.hpp"

namespace overlap::inline trace {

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
  struct Tensor {
    TensorTimeline timeline;
    std::vector<OpenStage> open;
    std::optional<int> last_rank;  // to report it ready, in the open negotiation
  };

  void begin(Tensor& tensor, std::string_view name, Ns time);
  void end(Tensor& tensor, const ChromeEvent& event, Ns time);

  std::map<std::int64_t, Tensor> tensors_;
  std::map<int, std::size_t> last_to_report_;
  std::size_t unpaired_ = 0;
  bool recognised_ = false;
};

}  // namespace overlap::inline trace
