#include "kernels/gemm/reference.hpp"

#include "kernels/common/reference.hpp"

namespace overlap {

Gemm::Gemm(Backend& backend, const GemmSpec& spec)
    : spec_(spec),
      a_values_(spec.precision.type, Pattern::noise(1)),
      b_values_(spec.precision.type, Pattern::noise(2)),
      a_(a_values_.make_buffer(backend, spec.m * spec.k)),
      b_(b_values_.make_buffer(backend, spec.k * spec.n)),
      c_(backend.allocate(static_cast<Bytes>(spec.m * spec.n) *
                          element_bytes(spec.precision.output_type()))) {}

std::string Gemm::find_error() const {
  const Precision& precision = spec_.precision;
  for (const std::int64_t index : sample_indices(spec_.m * spec_.n, 128)) {
    const std::int64_t row = index / spec_.n;
    const std::int64_t column = index % spec_.n;
    Products sum;
    for (std::int64_t i = 0; i < spec_.k; ++i) {
      sum.add(a_values_.at(row * spec_.k + i) *
              b_values_.at(precision.is_fp8() ? column * spec_.k + i : i * spec_.n + column));
    }
    std::string error =
        compare_output("GEMM's c", index, read_element(*c_, precision.output_type(), index),
                       sum.total, sum.typical(), precision.as_exact_as());
    if (!error.empty()) return error;
  }
  return "";
}

}  // namespace overlap
