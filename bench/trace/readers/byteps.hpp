#pragma once

#include "bench/trace/readers/chrome_event.hpp"

namespace overlap {

/// Gathers a BytePS comm.json, in which each pid is a tensor and each tid one of its partitions.
class BytepsEvents final : public ChromeDialect {
 public:
  void add(const ChromeEvent& event) override;
  bool recognised() const override { return !tensors_.empty(); }
  Trace finish(const ChromeHeader& header) override;

 private:
  struct Tensor {
    TensorTimeline timeline;
    std::map<std::string, std::map<std::string, std::size_t>> counts;  // by partition and stage
  };

  std::map<std::string, Tensor> tensors_;
  std::size_t untimed_ = 0;
};

/// BytePS records no queueing, and the network only on one GPU of each host. This adds both to the
/// timelines of one host.
void complete_byteps_host(const std::vector<CommTimeline*>& timelines);

}  // namespace overlap
