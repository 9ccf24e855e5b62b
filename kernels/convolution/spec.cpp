#include "kernels/convolution/spec.hpp"

#include <fmt/format.h>

namespace overlap {

const Registered<KernelType> kConv(kernel_type<ConvSpec>(3));

ConvSpec ConvSpec::parse(const KernelFields& fields) {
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
                      Precision::parse(fields[5], false)};
  require_indexable({spec.k, spec.c, spec.r, spec.s});
  require_indexable({spec.n, spec.k, spec.out_h(), spec.out_w()});
  return spec;
}

std::string ConvSpec::format() const {
  return fmt::format("{}x{}x{}x{}:{}x{}x{}:{}:{}:{}", n, c, h, w, k, r, s, stride, name_of(layout),
                     precision.name());
}

Bytes ConvSpec::footprint() const {
  return static_cast<Bytes>(2 * inputs() + 2 * weights() + outputs()) *
         element_bytes(precision.type);
}

}  // namespace overlap
