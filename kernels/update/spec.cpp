#include "kernels/update/spec.hpp"

#include <fmt/format.h>

namespace overlap {

const Registered<KernelType> kUpdate(kernel_type<UpdateSpec>(4));

UpdateSpec UpdateSpec::parse(const KernelFields& fields) {
  return {parse_integer(fields[1], 1, kMostElements)};
}

std::string UpdateSpec::format() const { return fmt::format("{}", elements); }

Bytes UpdateSpec::footprint() const { return 3 * static_cast<Bytes>(elements) * sizeof(float); }

}  // namespace overlap
