#include "kernels/gemm/spec.hpp"

#include <fmt/format.h>

namespace overlap {

const Registered<KernelType> kGemm(kernel_type<GemmSpec>(2, KernelKnob::sm_carveout));

GemmSpec GemmSpec::parse(const KernelFields& fields) {
  const auto shape = parse_shape(fields[1], "MxNxK");
  const GemmSpec spec{shape[0], shape[1], shape[2], Precision::parse(fields[2], true)};
  if (spec.precision.is_fp8() && (spec.n % 16 != 0 || spec.k % 16 != 0))
    throw InputError("in fp8, N and K must be multiples of 16");
  require_indexable({spec.m, spec.k});
  require_indexable({spec.k, spec.n});
  require_indexable({spec.m, spec.n});
  return spec;
}

std::string GemmSpec::format() const {
  return fmt::format("{}x{}x{}:{}", m, n, k, precision.name());
}

Bytes GemmSpec::footprint() const {
  return static_cast<Bytes>(m * k + k * n) * element_bytes(precision.type) +
         static_cast<Bytes>(m * n) * element_bytes(precision.output_type());
}

}  // namespace overlap
