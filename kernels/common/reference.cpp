#include "kernels/common/reference.hpp"

#include <fmt/format.h>
#include <numeric>
#include <random>

namespace overlap {

std::vector<std::int64_t> sample_indices(std::int64_t count, std::int64_t most) {
  std::vector<std::int64_t> indices(static_cast<std::size_t>(std::min(count, most)));
  std::iota(indices.begin(), indices.end(), 0);
  if (count <= most) return indices;
  std::mt19937_64 engine(static_cast<std::uint64_t>(count));
  std::uniform_int_distribution<std::int64_t> anywhere(0, count - 1);
  for (std::size_t i = 1; i < indices.size(); ++i) indices[i] = anywhere(engine);
  indices.back() = count - 1;
  return indices;
}

void Products::add(double product) {
  total += product;
  squares += product * product;
  ++terms;
}

// A split-K algorithm may round each part's sum to the output type, as PyTorch lets it.
double Products::typical() const { return std::sqrt(squares * std::max(1.0, terms / 512)); }

std::string compare_output(std::string_view tensor, std::int64_t index, double found,
                           double reference, double typical, DataType type) {
  // A few units in the last place for the 16-bit types; for fp32, sums of millions of terms.
  const double tolerance = type == DataType::fp32 ? 1e-3 : type == DataType::fp16 ? 3e-3 : 2e-2;
  if (std::abs(found - reference) <= tolerance * (std::abs(reference) + typical)) return "";
  return fmt::format("{}[{}] is {:.6g}, where the reference gives {:.6g}", tensor, index, found,
                     reference);
}

}  // namespace overlap
