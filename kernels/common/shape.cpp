#include "kernels/common/shape.hpp"

#include <fmt/format.h>

namespace overlap {

std::vector<std::int64_t> parse_shape(const std::string& text, std::string_view form) {
  const KernelFields fields = split(lower(text), 'x');
  if (fields.size() != split(form, 'x').size()) {
    throw InputError(fmt::format("the shape '{}' is not {}", text, form));
  }
  std::vector<std::int64_t> shape;
  for (const std::string& field : fields) shape.push_back(parse_integer(field, 1, kMostElements));
  return shape;
}

void require_indexable(const std::vector<std::int64_t>& shape) {
  std::int64_t elements = 1;
  for (const std::int64_t extent : shape) {
    elements *= extent;
    if (elements > kMostElements) throw InputError("a tensor must have fewer than 2^31 elements");
  }
}

}  // namespace overlap
