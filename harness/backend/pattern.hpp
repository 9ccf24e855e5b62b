#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "harness/backend/backend.hpp"

namespace overlap {

/// Values that repeat along a buffer of any length, so that gigabytes are filled and checked at
/// memory speed. The period is prime, so no row, channel or message lines up with it.
class Pattern {
 public:
  static constexpr std::size_t kPeriod = 65521;

  /// Takes kPeriod values, and rounds them to the type.
  Pattern(DataType type, const std::vector<float>& values);

  /// kPeriod values spread evenly over [-1, 1). Zeros would draw unrealistically little power.
  static std::vector<float> noise(std::uint32_t seed);

  double at(std::int64_t index) const { return values_[static_cast<std::size_t>(index) % kPeriod]; }

  std::unique_ptr<Buffer> make_buffer(Backend& backend, std::int64_t elements) const;
  void fill(Buffer& buffer) const;

  /// The first of `count` elements from `first` that is not, bit for bit, the pattern from `phase`.
  std::optional<std::size_t> first_difference(const Buffer& buffer, std::size_t first,
                                              std::size_t count, std::size_t phase) const;

 private:
  DataType type_;
  std::vector<std::byte> two_periods_;
  std::vector<float> values_;
};

double read_element(const Buffer& buffer, DataType type, std::int64_t index);

}  // namespace overlap
