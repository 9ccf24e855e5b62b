#include "bench/trace/tensor_shape.hpp"

#include <map>

#include "bench/trace/readers/chrome_event.hpp"
#include "harness/base/text.hpp"

namespace overlap::inline trace {

std::optional<Bytes> tensor_bytes(std::string_view shape, std::string_view type) {
  static const std::map<std::string_view, Bytes> kTypes = {{"bool", 1},
                                                           {"int8", 1},
                                                           {"uint8", 1},
                                                           {"int16", 2},
                                                           {"uint16", 2},
                                                           {"int32", 4},
                                                           {"int64", 8},
                                                           {"float16", 2},
                                                           {"bfloat16", 2},
                                                           {"float32", 4},
                                                           {"float64", 8},
                                                           {"float", 4},
                                                           {"double", 8},
                                                           {"c10::Half", 2},
                                                           {"c10::BFloat16", 2},
                                                           {"c10::Float8_e4m3fn", 1},
                                                           {"c10::Float8_e5m2", 1},
                                                           {"c10::complex<float>", 8},
                                                           {"c10::complex<double>", 16}};
  const auto element = kTypes.find(type);
  if (element == kTypes.end() || !shape.starts_with('[') || !shape.ends_with(']'))
    return std::nullopt;
  Bytes bytes = element->second;
  const std::string extents = trim(shape.substr(1, shape.size() - 2));
  if (extents.empty()) return bytes;
  for (const std::string& text : split(extents, ',')) {
    const auto extent = parse_id(text);
    if (!extent || *extent < 0 || (bytes > 0 && static_cast<Bytes>(*extent) > kMostBytes / bytes))
      return std::nullopt;
    bytes *= static_cast<Bytes>(*extent);
  }
  return bytes;
}

}  // namespace overlap::inline trace
