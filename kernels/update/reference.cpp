#include "kernels/update/reference.hpp"

#include "harness/backend/pattern.hpp"
#include "kernels/common/reference.hpp"

namespace overlap::inline kernels {
namespace {

/// Writes beside the weights and not over them, so that every call has the same answer.
class SgdStep final : public Workload {
 public:
  SgdStep(Backend& backend, ElementLauncher launch, std::int64_t elements)
      : launch_(std::move(launch)),
        elements_(elements),
        weights_(weight_values_.make_buffer(backend, elements)),
        gradients_(gradient_values_.make_buffer(backend, elements)),
        updated_(backend.allocate(weights_->size())) {}

  void launch() override {
    launch_(Lane::compute, {ElementCall::Kind::update, gradients_->data(), updated_->data(),
                            static_cast<std::size_t>(elements_), weights_->data()});
  }
  void poison_outputs() override { updated_->poison(); }

  std::string find_error() const override {
    for (const std::int64_t i : sample_indices(elements_, 64)) {
      std::string error = compare_output(
          "the updated weights", i, read_element(*updated_, DataType::fp32, i),
          weight_values_.at(i) - kLearningRate * gradient_values_.at(i), 0.001, DataType::fp32);
      if (!error.empty()) return error;
    }
    return "";
  }

 private:
  ElementLauncher launch_;
  std::int64_t elements_;
  Pattern weight_values_{DataType::fp32, Pattern::noise(1)};
  Pattern gradient_values_{DataType::fp32, Pattern::noise(2)};
  std::unique_ptr<Buffer> weights_, gradients_, updated_;
};

}  // namespace

std::unique_ptr<Workload> make_update(Backend& backend, const ElementLauncher& launch,
                                      const UpdateSpec& spec) {
  return std::make_unique<SgdStep>(backend, launch, spec.elements);
}

}  // namespace overlap::inline kernels
