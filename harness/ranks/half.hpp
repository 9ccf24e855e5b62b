#pragma once

#include <cstddef>
#include <cstdint>

// fp16 on the CPU, at memory speed where it has the instructions. The casts are timed.
namespace overlap {

void narrow_to_half(const float* from, std::uint16_t* to, std::size_t count);
void widen_from_half(const std::uint16_t* from, float* to, std::size_t count);
void add_halves(const std::uint16_t* from, std::uint16_t* into, std::size_t count);

}  // namespace overlap
