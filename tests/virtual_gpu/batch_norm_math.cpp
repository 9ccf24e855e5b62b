#include "tests/virtual_gpu/batch_norm_math.hpp"

#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

namespace virtual_gpu {
namespace {

using Floats = std::vector<float>;
constexpr auto kFloat = overlap::DataType::fp32;

template <typename Term>
Floats channel_sums(const Tensor& tensor, Term term) {
  std::vector<double> sums(tensor.channels);
  for (std::size_t i = 0; i < tensor.elements; ++i)
    sums[tensor.channel_of(i)] += term(i, tensor.channel_of(i));
  return {sums.begin(), sums.end()};
}

float share_of_channel(const Tensor& tensor) {
  return static_cast<float>(tensor.channels) / static_cast<float>(tensor.elements);
}

}  // namespace

void run_forward(const BatchNormCall& call) {
  const Tensor& tensor = call.tensor;
  const float share = share_of_channel(tensor);
  Floats values = read_floats(call.x, tensor.elements, tensor.type);
  const Floats scale = read_floats(call.scale, tensor.channels, kFloat);
  const Floats bias = read_floats(call.bias, tensor.channels, kFloat);
  const Floats mean =
      channel_sums(tensor, [&](std::size_t i, std::size_t) { return share * values[i]; });
  Floats spread = channel_sums(tensor, [&](std::size_t i, std::size_t c) {
    return share * (values[i] - mean[c]) * (values[i] - mean[c]);
  });
  for (float& each : spread) each = 1 / std::sqrt(each + static_cast<float>(call.epsilon));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t c = tensor.channel_of(i);
    values[i] = scale[c] * (values[i] - mean[c]) * spread[c] + bias[c];
    if (call.relu) values[i] = std::max(values[i], 0.0F);
  }
  write_floats(call.y, values, tensor.type);
  write_floats(call.mean, mean, kFloat);
  write_floats(call.inverse_deviation, spread, kFloat);
}

void run_backward(const BatchNormCall& call) {
  const Tensor& tensor = call.tensor;
  const Floats x = read_floats(call.x, tensor.elements, tensor.type);
  const Floats scale = read_floats(call.scale, tensor.channels, kFloat);
  const Floats mean = read_floats(call.mean, tensor.channels, kFloat);
  const Floats spread = read_floats(call.inverse_deviation, tensor.channels, kFloat);
  Floats gradient = read_floats(call.dy, tensor.elements, tensor.type);
  if (call.relu) {
    const Floats y = read_floats(call.y, tensor.elements, tensor.type);
    for (std::size_t i = 0; i < y.size(); ++i) gradient[i] = y[i] > 0 ? gradient[i] : 0;
  }
  const auto normalised = [&](std::size_t i, std::size_t c) {
    return (x[i] - mean[c]) * spread[c];
  };
  const Floats dbias =
      channel_sums(tensor, [&](std::size_t i, std::size_t) { return gradient[i]; });
  const Floats dscale = channel_sums(
      tensor, [&](std::size_t i, std::size_t c) { return gradient[i] * normalised(i, c); });
  // The planted fault is the kind that plain noise would hide: a correction left out.
  const float correction =
      struck() && scenario().wrong == "batch-norm" ? 0 : share_of_channel(tensor);
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const std::size_t c = tensor.channel_of(i);
    gradient[i] = scale[c] * spread[c] *
                  (gradient[i] - correction * (dbias[c] + normalised(i, c) * dscale[c]));
  }
  write_floats(call.dx, gradient, tensor.type);
  write_floats(call.dscale, dscale, kFloat);
  write_floats(call.dbias, dbias, kFloat);
}

}  // namespace virtual_gpu
