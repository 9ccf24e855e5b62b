#include "harness/backend/pattern.hpp"

#include <algorithm>
#include <cstring>
#include <random>

namespace overlap {

Pattern::Pattern(DataType type, const std::vector<float>& values) : type_(type) {
  const std::vector<std::byte> period = encode(type, values);
  values_ = decode(type, period);
  for (int copy = 0; copy < 2; ++copy) {
    two_periods_.insert(two_periods_.end(), period.begin(), period.end());
  }
}

std::vector<float> Pattern::noise(std::uint32_t seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(kPeriod);
  for (float& value : values) value = uniform(engine);
  return values;
}

std::unique_ptr<Buffer> Pattern::make_buffer(Backend& backend, std::int64_t elements) const {
  auto buffer = backend.allocate(static_cast<Bytes>(elements) * element_bytes(type_));
  fill(*buffer);
  return buffer;
}

void Pattern::fill(Buffer& buffer) const {
  for (Bytes offset = 0; offset < buffer.size(); offset += two_periods_.size()) {
    const Bytes bytes = std::min<Bytes>(two_periods_.size(), buffer.size() - offset);
    buffer.write(offset, std::span(two_periods_).first(bytes));
  }
}

std::optional<std::size_t> Pattern::first_difference(const Buffer& buffer, std::size_t first,
                                                     std::size_t count, std::size_t phase) const {
  const Bytes width = element_bytes(type_);
  const std::byte* const expected = &two_periods_[phase % kPeriod * width];
  std::vector<std::byte> found;
  for (std::size_t done = 0; done < count; done += kPeriod) {
    found.resize(std::min(kPeriod, count - done) * width);
    buffer.read((first + done) * width, found);
    if (std::memcmp(found.data(), expected, found.size()) != 0) {
      const auto wrong = std::mismatch(found.begin(), found.end(), expected).first - found.begin();
      return done + static_cast<std::size_t>(wrong) / width;
    }
  }
  return std::nullopt;
}

double read_element(const Buffer& buffer, DataType type, std::int64_t index) {
  std::vector<std::byte> bytes(element_bytes(type));
  buffer.read(static_cast<Bytes>(index) * bytes.size(), bytes);
  return decode(type, bytes).front();
}

}  // namespace overlap
