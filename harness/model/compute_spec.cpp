#include "harness/model/compute_spec.hpp"

#include <fmt/format.h>

#include <limits>

namespace overlap::inline model {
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

ConvSpec parse_conv(const Fields& fields) {
  if (fields.size() != 6) {
    throw InputError(
        "write conv-bwd:NxCxHxW:KxRxS:STRIDE:nhwc|nchw:DTYPE, like "
        "conv-bwd:8x64x56x56:64x3x3:1:nhwc:fp32");
  }
  const auto input = parse_shape(fields[1], "NxCxHxW");
  const auto filters = parse_shape(fields[2], "KxRxS");
  require_indexable(input);
  const ConvSpec spec{input[0],
                      input[1],
                      input[2],
                      input[3],
                      filters[0],
                      filters[1],
                      filters[2],
                      parse_integer(fields[3], 1, 1024),
                      parse_name<Layout>(fields[4]),
                      parse_name<DataType>(fields[5])};
  require_indexable({spec.k, spec.c, spec.r, spec.s});
  require_indexable({spec.n, spec.k, spec.out_h(), spec.out_w()});
  return spec;
}

UpdateSpec parse_update(const Fields& fields) {
  if (fields.size() != 2) throw InputError("write update:ELEMENTS, like update:1000000");
  return {parse_integer(fields[1], 1, kMostElements)};
}

}  // namespace

ComputeSpec parse_compute(std::string_view text) {
  const Fields fields = split(text, ':');
  const std::string kernel = normal_spelling(fields[0]);
  try {
    if (kernel == "bn-bwd") return parse_batch_norm(fields);
    if (kernel == "gemm") return parse_gemm(fields);
    if (kernel == "conv-bwd") return parse_conv(fields);
    if (kernel == "update") return parse_update(fields);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in '{}': {}", text, error.what()));
  }
  if (kernel == "none" && fields.size() == 1) return NoCompute{};
  throw InputError(unknown_word("kernel", kernel == "none" ? text : fields[0],
                                {"bn-bwd", "conv-bwd", "gemm", "update", "none"}));
}

std::string format_compute(const ComputeSpec& spec) {
  if (const auto* norm = std::get_if<BatchNormSpec>(&spec)) {
    return fmt::format("bn-bwd:{}x{}x{}x{}:{}:{}{}", norm->n, norm->c, norm->h, norm->w,
                       name_of(norm->layout), name_of(norm->type), norm->relu ? ":relu" : "");
  }
  if (const auto* gemm = std::get_if<GemmSpec>(&spec)) {
    return fmt::format("gemm:{}x{}x{}:{}", gemm->m, gemm->n, gemm->k, name_of(gemm->type));
  }
  if (const auto* conv = std::get_if<ConvSpec>(&spec)) {
    return fmt::format("conv-bwd:{}x{}x{}x{}:{}x{}x{}:{}:{}:{}", conv->n, conv->c, conv->h, conv->w,
                       conv->k, conv->r, conv->s, conv->stride, name_of(conv->layout),
                       name_of(conv->type));
  }
  if (const auto* update = std::get_if<UpdateSpec>(&spec))
    return fmt::format("update:{}", update->elements);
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
  if (const auto* conv = std::get_if<ConvSpec>(&spec)) {
    return static_cast<Bytes>(2 * conv->inputs() + 2 * conv->weights() + conv->outputs()) *
           element_bytes(conv->type);
  }
  if (const auto* update = std::get_if<UpdateSpec>(&spec))
    return 3 * static_cast<Bytes>(update->elements) * sizeof(float);
  return 0;
}

}  // namespace overlap::inline model
