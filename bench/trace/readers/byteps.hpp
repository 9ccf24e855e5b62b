#pragma once

#include "bench/trace/comm_timeline.hpp"
#include "bench/trace/readers/chrome_event.hpp"

namespace overlap::inline trace {

/// Gathers a BytePS comm.json, in which each pid is a tensor and each tid one of its partitions.
class BytepsEvents {
 public:
  void add(const ChromeEvent& event);
  bool recognised() const { return !tensors_.empty(); }
  CommTimeline finish();

 private:
  struct Tensor {
    TensorTimeline timeline;
    std::map<std::string, std::map<std::string, std::size_t>> counts;  // by partition and stage
  };

  std::map<std::string, Tensor> tensors_;
  std::size_t untimed_ = 0;
};

}  // namespace overlap::inline trace
