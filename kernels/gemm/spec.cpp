#include "kernels/gemm/spec.hpp"

#include <fmt/format.h>

namespace overlap::inline kernels {

const Registered<KernelType> kGemm(kernel_type<GemmSpec>(2, KernelKnob::sm_carveout));

GemmSpec GemmSpec::parse(const KernelFields& fields) {
  const auto shape = parse_shape(fields[1], "MxNxK");
  const GemmSpec spec{shape[0], shape[1], shape[2], parse_name<DataType>(fields[2])};
  require_indexable({spec.m, spec.k});
  require_indexable({spec.k, spec.n});
  require_indexable({spec.m, spec.n});
  return spec;
}

std::string GemmSpec::format() const { return fmt::format("{}x{}x{}:{}", m, n, k, name_of(type)); }

Bytes GemmSpec::footprint() const {
  return static_cast<Bytes>(m * k + k * n + m * n) * element_bytes(type);
}

}  // namespace overlap::inline kernels
