#include "kernels/gemm.hpp"

#include "kernels/reference.hpp"

namespace overlap {

Gemm::Gemm(Backend& backend, const GemmSpec& spec)
    : spec_(spec),
      a_values_(spec.type, Pattern::noise(1)),
      b_values_(spec.type, Pattern::noise(2)),
      a_(a_values_.make_buffer(backend, spec.m * spec.k)),
      b_(b_values_.make_buffer(backend, spec.k * spec.n)),
      c_(backend.allocate(static_cast<Bytes>(spec.m * spec.n) * element_bytes(spec.type))) {}

std::string Gemm::find_error() const {
  // A split-K algorithm may round each part's sum to the output type, as PyTorch lets it.
  const double parts = std::max(1.0, static_cast<double>(spec_.k) / 512);
  for (const std::int64_t index : sample_indices(spec_.m * spec_.n, 128)) {
    const std::int64_t row = index / spec_.n;
    const std::int64_t column = index % spec_.n;
    double sum = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < spec_.k; ++i) {
      const double term = a_values_.at(row * spec_.k + i) * b_values_.at(i * spec_.n + column);
      sum += term;
      squares += term * term;
    }
    std::string error = compare_output("GEMM's c", index, read_element(*c_, spec_.type, index), sum,
                                       std::sqrt(squares * parts), spec_.type);
    if (!error.empty()) return error;
  }
  return "";
}

}  // namespace overlap
