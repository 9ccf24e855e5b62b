#pragma once

#include "harness/backend/pattern.hpp"
#include "harness/backend/workload.hpp"
#include "kernels/batch_norm/spec.hpp"

namespace overlap {

/// The tensors and the check of batch-norm backward. A back end runs the forward pass once, for the
/// saved statistics, and adds the launch. Per-channel tensors are fp32 whatever the data's type.
class BatchNorm : public Workload {
 public:
  void poison_outputs() final;
  std::string find_error() const final;

 protected:
  static constexpr double kEpsilon = 1e-5;

  BatchNorm(Backend& backend, const BatchNormSpec& spec);

  BatchNormSpec spec_;
  Pattern x_values_, dy_values_, scale_values_, bias_values_;
  std::unique_ptr<Buffer> x_, y_, dy_, dx_;
  std::unique_ptr<Buffer> scale_, bias_, dscale_, dbias_, saved_mean_, saved_spread_;

 private:
  std::string find_error_in(std::int64_t channel) const;
  std::int64_t index_of(std::int64_t channel, std::int64_t position) const;
};

}  // namespace overlap
