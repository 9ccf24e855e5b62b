#include "kernels/convolution/reference.hpp"

#include "kernels/common/reference.hpp"

namespace overlap {
namespace {

using Index = std::int64_t;

struct Position {
  Index n, c, h, w;
};

struct Shape {
  Layout layout;
  Index c, h, w;

  Index index_of(const Position& at) const {
    return layout == Layout::nhwc ? ((at.n * h + at.h) * w + at.w) * c + at.c
                                  : ((at.n * c + at.c) * h + at.h) * w + at.w;
  }
  Position position_of(Index i) const {
    return layout == Layout::nhwc ? Position{i / (c * w * h), i % c, i / (c * w) % h, i / c % w}
                                  : Position{i / (c * w * h), i / (h * w) % c, i / w % h, i % w};
  }
  bool holds(const Position& at) const { return at.h >= 0 && at.h < h && at.w >= 0 && at.w < w; }
};

Shape input_of(const ConvSpec& spec) { return {spec.layout, spec.c, spec.h, spec.w}; }
Shape filters_of(const ConvSpec& spec) { return {spec.layout, spec.c, spec.r, spec.s}; }
Shape output_of(const ConvSpec& spec) { return {spec.layout, spec.k, spec.out_h(), spec.out_w()}; }

// Winograd's and the FFT algorithms round more often than a plain sum.
constexpr double kSlack = 4;

}  // namespace

Convolution::Convolution(Backend& backend, const ConvSpec& spec)
    : spec_(spec),
      x_values_(spec.precision.type, Pattern::noise(1)),
      w_values_(spec.precision.type, Pattern::noise(2)),
      dy_values_(spec.precision.type, Pattern::noise(3)),
      x_(x_values_.make_buffer(backend, spec.inputs())),
      w_(w_values_.make_buffer(backend, spec.weights())),
      dy_(dy_values_.make_buffer(backend, spec.outputs())),
      dx_(backend.allocate(x_->size())),
      dw_(backend.allocate(w_->size())) {}

void Convolution::poison_outputs() {
  dx_->poison();
  dw_->poison();
}

std::string Convolution::find_error() const {
  const std::string error = find_error_in_dx();
  return error.empty() ? find_error_in_dw() : error;
}

std::string Convolution::find_error_in_dx() const {
  for (const Index index : sample_indices(spec_.inputs(), 64)) {
    const Position x = input_of(spec_).position_of(index);
    Products sum;
    for (Index tap = 0; tap < spec_.k * spec_.r * spec_.s; ++tap) {
      const Position w{tap % spec_.k, x.c, tap / spec_.k % spec_.r, tap / spec_.k / spec_.r};
      const Index row = x.h + spec_.r / 2 - w.h;
      const Index column = x.w + spec_.s / 2 - w.w;
      const Position y{x.n, w.n, row / spec_.stride, column / spec_.stride};
      if (row % spec_.stride != 0 || column % spec_.stride != 0 || !output_of(spec_).holds(y))
        continue;
      sum.add(dy_values_.at(output_of(spec_).index_of(y)) *
              w_values_.at(filters_of(spec_).index_of(w)));
    }
    std::string error =
        compare_output("convolution's dx", index, read_element(*dx_, spec_.precision.type, index),
                       sum.total, kSlack * (1 + sum.typical()), spec_.precision.as_exact_as());
    if (!error.empty()) return error;
  }
  return "";
}

std::string Convolution::find_error_in_dw() const {
  const Shape output = output_of(spec_);
  for (const Index index : sample_indices(spec_.weights(), 8)) {
    const Position w = filters_of(spec_).position_of(index);
    Products sum;
    for (Index place = 0; place < spec_.outputs() / spec_.k; ++place) {
      const Position y{place / (output.h * output.w), w.n, place / output.w % output.h,
                       place % output.w};
      const Position x{y.n, w.c, y.h * spec_.stride + w.h - spec_.r / 2,
                       y.w * spec_.stride + w.w - spec_.s / 2};
      if (input_of(spec_).holds(x))
        sum.add(dy_values_.at(output.index_of(y)) * x_values_.at(input_of(spec_).index_of(x)));
    }
    std::string error =
        compare_output("convolution's dw", index, read_element(*dw_, spec_.precision.type, index),
                       sum.total, kSlack * (1 + sum.typical()), spec_.precision.as_exact_as());
    if (!error.empty()) return error;
  }
  return "";
}

}  // namespace overlap
