#pragma once

#include "harness/backend/pattern.hpp"
#include "harness/backend/workload.hpp"
#include "kernels/convolution/spec.hpp"

namespace overlap {

/// The tensors and the check of convolution backward. The filters have the data's layout, with k in
/// the place of n. A back end adds the launches.
class Convolution : public Workload {
 public:
  void poison_outputs() override;
  std::string find_error() const override;

 protected:
  Convolution(Backend& backend, const ConvSpec& spec);

  ConvSpec spec_;
  Pattern x_values_, w_values_, dy_values_;
  std::unique_ptr<Buffer> x_, w_, dy_, dx_, dw_;

 private:
  std::string find_error_in_dx() const;
  std::string find_error_in_dw() const;
};

}  // namespace overlap
