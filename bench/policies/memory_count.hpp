#pragma once

#include <algorithm>

#include "harness/cases/model.hpp"
#include "harness/cases/program.hpp"

namespace overlap {

/// Follows what a framework allocates and frees during a step.
class MemoryCount {
 public:
  void allocate(Bytes bytes) {
    held_ += static_cast<double>(bytes);
    note_peaks();
  }
  void allocate(Bytes elements, DataType type) { allocate(elements * element_bytes(type)); }
  void release(Bytes elements, DataType type) { held_ -= bytes_of(elements, type); }

  /// Gradients that count as held from now on, though they take the place of activations only when
  /// they are `made`.
  void reserve(Bytes elements, DataType type) {
    reserved_ += bytes_of(elements, type);
    allocate(elements, type);
  }
  void made(Bytes elements, DataType type) {
    reserved_ = std::max(0.0, reserved_ - bytes_of(elements, type));
  }

  void enter(const Layer& layer) {
    if (applies(layer.activation_bytes)) activations_ = layer.activation_bytes;
    note_peaks();
  }

  void write_to(Program& step) const {
    step.memory_bytes = peak_;
    step.memory_with_activations_bytes = std::max(peak_, peak_with_activations_);
  }

 private:
  static double bytes_of(Bytes elements, DataType type) {
    return static_cast<double>(elements * element_bytes(type));
  }

  void note_peaks() {
    peak_ = std::max(peak_, held_);
    peak_with_activations_ = std::max(peak_with_activations_, held_ - reserved_ + activations_);
  }

  double held_ = 0, reserved_ = 0, activations_ = 0;
  double peak_ = 0, peak_with_activations_ = 0;
};

}  // namespace overlap
