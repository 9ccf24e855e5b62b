#pragma once

#include <vector>

#include "harness/cases/data_type.hpp"

// Batch norm as cuDNN documents it, on device addresses.
namespace virtual_gpu {

struct Tensor {
  overlap::DataType type = overlap::DataType::fp32;
  std::size_t elements = 0, channels = 0, channel_stride = 0;

  std::size_t channel_of(std::size_t index) const { return index / channel_stride % channels; }
  auto operator<=>(const Tensor&) const = default;
};

struct BatchNormCall {
  Tensor tensor;
  bool relu = false;
  double epsilon = 0;
  const void *x = nullptr, *dy = nullptr, *scale = nullptr, *bias = nullptr;
  void *y = nullptr, *dx = nullptr, *dscale = nullptr, *dbias = nullptr;
  void *mean = nullptr, *inverse_deviation = nullptr;
};

void run_forward(const BatchNormCall& call);
void run_backward(const BatchNormCall& call);

}  // namespace virtual_gpu
