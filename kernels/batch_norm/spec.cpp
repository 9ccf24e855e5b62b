#include "kernels/batch_norm/spec.hpp"

#include <fmt/format.h>

namespace overlap {

const Registered<KernelType> kBatchNorm(kernel_type<BatchNormSpec>(1, KernelKnob::bn_mode));

BatchNormSpec BatchNormSpec::parse(const KernelFields& fields) {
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

std::string BatchNormSpec::format() const {
  return fmt::format("{}x{}x{}x{}:{}:{}{}", n, c, h, w, name_of(layout), name_of(type),
                     relu ? ":relu" : "");
}

Bytes BatchNormSpec::footprint() const {
  return 3 * static_cast<Bytes>(elements()) * element_bytes(type);  // x, dy and dx
}

}  // namespace overlap
