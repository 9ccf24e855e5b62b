#include "kernels/common/shape.hpp"

#include <fmt/format.h>

namespace overlap {

Precision Precision::parse(std::string_view text, bool allows_fp8) {
  const std::string typed = normal_spelling(text);
  if (typed == "tf32") return {.tf32 = true};
  if (allows_fp8 && (typed == "fp8" || typed == "e4m3")) return {DataType::fp8};
  for (const auto& [spelling, type] : names<DataType>().spellings) {
    if (spelling == typed) return {type};
  }
  std::vector<std::string> valid = printed_names<DataType>();
  valid.emplace_back("tf32");
  if (allows_fp8) valid.emplace_back("fp8");
  throw InputError(unknown_word(names<DataType>().what, text, valid));
}

std::string Precision::name() const {
  if (is_fp8()) return "fp8";
  return tf32 ? "tf32" : name_of(type);
}

std::vector<std::string> Precision::notes(bool has_tf32) const {
  if (!tf32 || has_tf32) return {};
  return {"there is no TF32 here, so this ran in full fp32, as it would in PyTorch"};
}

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
