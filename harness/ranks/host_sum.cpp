#include "harness/ranks/host_sum.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>

#include "harness/ranks/mpi_check.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace overlap {
namespace {

// These convert as many elements as they can eight at a time, and return how many that was.
#ifdef __x86_64__
[[gnu::target("f16c")]] std::size_t narrow_in_eights(const float* from, std::uint16_t* to,
                                                     std::size_t count) {
  if (__builtin_cpu_supports("avx2") == 0) return 0;  // every CPU with AVX2 has F16C
  for (std::size_t i = 0; i + 8 <= count; i += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
  }
  return count / 8 * 8;
}

[[gnu::target("f16c")]] std::size_t widen_in_eights(const std::uint16_t* from, float* to,
                                                    std::size_t count) {
  if (__builtin_cpu_supports("avx2") == 0) return 0;
  for (std::size_t i = 0; i + 8 <= count; i += 8) {
    _mm256_storeu_ps(to + i,
                     _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i))));
  }
  return count / 8 * 8;
}
#else
std::size_t narrow_in_eights(const float*, std::uint16_t*, std::size_t) { return 0; }
std::size_t widen_in_eights(const std::uint16_t*, float*, std::size_t) { return 0; }
#endif

}  // namespace

void narrow_to_half(const float* from, std::uint16_t* to, std::size_t count) {
  for (std::size_t i = narrow_in_eights(from, to, count); i < count; ++i) {
    to[i] = Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(from[i]));
  }
}

void widen_from_half(const std::uint16_t* from, float* to, std::size_t count) {
  for (std::size_t i = widen_in_eights(from, to, count); i < count; ++i) {
    to[i] = static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(from[i]));
  }
}

void add_halves(const std::uint16_t* from, std::uint16_t* into, std::size_t count) {
  std::array<float, 1024> terms{};
  std::array<float, 1024> sums{};
  for (std::size_t done = 0; done < count; done += sums.size()) {
    const std::size_t block = std::min(sums.size(), count - done);
    widen_from_half(from + done, terms.data(), block);
    widen_from_half(into + done, sums.data(), block);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += terms[i];
    narrow_to_half(sums.data(), into + done, block);
  }
}

struct HostSum::Communicator {
  MPI_Comm handle = MPI_COMM_NULL;
};

HostSum::HostSum() : communicator_(std::make_unique<Communicator>()) {
  OVERLAP_MPI(MPI_Comm_dup, MPI_COMM_WORLD, &communicator_->handle);
}

HostSum::~HostSum() = default;

void HostSum::operator()(float* values, std::size_t count) const {
  OVERLAP_MPI(MPI_Allreduce, MPI_IN_PLACE, values, static_cast<int>(count), MPI_FLOAT, MPI_SUM,
              communicator_->handle);
}

}  // namespace overlap
