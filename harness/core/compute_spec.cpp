#include "harness/core/compute_spec.hpp"

#include <fmt/format.h>

#include <limits>

namespace overlap {
namespace {

// cuDNN indexes tensors with int.
constexpr std::int64_t kMostElements = std::numeric_limits<int>::max();

using Fields = std::vector<std::string>;

std::vector<std::int64_t> parse_shape(const std::string& text, std::string_view form) {
  const Fields fields = split(lower(text), 'x');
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

BatchNormSpec parse_batch_norm(const Fields& fields) {
  if (fields.size() != 4 && fields.size() != 5) {
    throw InputError(
        "write bn-bwd:NxCxHxW:nhwc|nchw:DTYPE[:relu], like bn-bwd:8x64x56x56:nhwc:fp32");
  }
  const auto shape = parse_shape(fields[1], "NxCxHxW");
  require_indexable(shape);
  const bool relu = fields.size() == 5;
  if (relu && lower(fields[4]) != "relu") {
    throw InputError(unknown_word("activation", fields[4], {"relu"}));
  }
  if (shape[0] * shape[2] * shape[3] < 2) {
    throw InputError("batch norm needs more than one value per channel");
  }
  return {shape[0],
          shape[1],
          shape[2],
          shape[3],
          parse_name<Layout>(fields[2]),
          parse_name<DataType>(fields[3]),
          relu};
}

GemmSpec parse_gemm(const Fields& fields) {
  if (fields.size() != 3) throw InputError("write gemm:MxNxK:DTYPE, like gemm:384x384x384:fp32");
  const auto shape = parse_shape(fields[1], "MxNxK");
  const GemmSpec spec{shape[0], shape[1], shape[2], parse_name<DataType>(fields[2])};
  require_indexable({spec.m, spec.k});
  require_indexable({spec.k, spec.n});
  require_indexable({spec.m, spec.n});
  return spec;
}

}  // namespace

ComputeSpec parse_compute(std::string_view text) {
  const Fields fields = split(text, ':');
  const std::string kernel = normal_spelling(fields[0]);
  try {
    if (kernel == "bn-bwd") return parse_batch_norm(fields);
    if (kernel == "gemm") return parse_gemm(fields);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in '{}': {}", text, error.what()));
  }
  if (kernel == "none" && fields.size() == 1) return NoCompute{};
  throw InputError(
      unknown_word("kernel", kernel == "none" ? text : fields[0], {"bn-bwd", "gemm", "none"}));
}

std::string format_compute(const ComputeSpec& spec) {
  if (const auto* norm = std::get_if<BatchNormSpec>(&spec)) {
    return fmt::format("bn-bwd:{}x{}x{}x{}:{}:{}{}", norm->n, norm->c, norm->h, norm->w,
                       name_of(norm->layout), name_of(norm->type), norm->relu ? ":relu" : "");
  }
  if (const auto* gemm = std::get_if<GemmSpec>(&spec)) {
    return fmt::format("gemm:{}x{}x{}:{}", gemm->m, gemm->n, gemm->k, name_of(gemm->type));
  }
  return "none";
}

Bytes footprint(const ComputeSpec& spec) {
  if (const auto* norm = std::get_if<BatchNormSpec>(&spec)) {
    return 3 * static_cast<Bytes>(norm->elements()) * element_bytes(norm->type);  // x, dy and dx
  }
  if (const auto* gemm = std::get_if<GemmSpec>(&spec)) {
    const std::int64_t elements = gemm->m * gemm->k + gemm->k * gemm->n + gemm->m * gemm->n;
    return static_cast<Bytes>(elements) * element_bytes(gemm->type);
  }
  return 0;
}

}  // namespace overlap
