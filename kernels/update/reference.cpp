#include "kernels/update/reference.hpp"

#include "kernels/common/reference.hpp"

namespace overlap {

void SgdStep::launch() {
  launch_(Stream::compute, {ElementCall::Kind::update, gradients_->data(), updated_->data(),
                            static_cast<std::size_t>(elements_), weights_->data()});
}

std::string SgdStep::find_error() const {
  for (const std::int64_t i : sample_indices(elements_, 64)) {
    std::string error = compare_output(
        "the updated weights", i, read_element(*updated_, DataType::fp32, i),
        weight_values_.at(i) - kLearningRate * gradient_values_.at(i), 0.001, DataType::fp32);
    if (!error.empty()) return error;
  }
  return "";
}

}  // namespace overlap
