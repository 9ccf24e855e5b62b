#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/pattern.hpp"
#include "harness/backend/workload.hpp"
#include "kernels/update/spec.hpp"

namespace overlap {

/// The optimizer's step as a kernel of its own: all memory traffic, and hardly any arithmetic. It
/// writes beside the weights and not over them, so that every call has the same answer.
class SgdStep final : public Workload {
 public:
  /// Either back end's element launcher does the work.
  template <typename On>
  SgdStep(On& on, const UpdateSpec& spec)
      : launch_(on.launch),
        elements_(spec.elements),
        weights_(weight_values_.make_buffer(on.backend, elements_)),
        gradients_(gradient_values_.make_buffer(on.backend, elements_)),
        updated_(on.backend.allocate(weights_->size())) {}

  void launch() override;
  void poison_outputs() override { updated_->poison(); }
  std::string find_error() const override;

 private:
  ElementLauncher launch_;
  std::int64_t elements_;
  Pattern weight_values_{DataType::fp32, Pattern::noise(1)};
  Pattern gradient_values_{DataType::fp32, Pattern::noise(2)};
  std::unique_ptr<Buffer> weights_, gradients_, updated_;
};

}  // namespace overlap
