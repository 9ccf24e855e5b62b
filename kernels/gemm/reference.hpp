#pragma once

#include "harness/backend/pattern.hpp"
#include "harness/backend/workload.hpp"
#include "kernels/gemm/spec.hpp"

namespace overlap {

/// The tensors and the check of c = a b. A back end adds the launch.
class Gemm : public Workload {
 public:
  void poison_outputs() final { c_->poison(); }
  std::string find_error() const final;

 protected:
  Gemm(Backend& backend, const GemmSpec& spec);

  GemmSpec spec_;
  Pattern a_values_, b_values_;
  std::unique_ptr<Buffer> a_, b_, c_;
};

}  // namespace overlap
