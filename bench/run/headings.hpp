// What some cases have in common, as people read it.
#pragma once

#include "harness/contest/contest.hpp"

namespace overlap {

/// "gemm:4096x4096x4096:fp16, 64 launches", or empty where there is no kernel.
std::string kernel_heading(const Contenders& cases);

/// Whatever else they all have, but for the size.
std::string setting_heading(const Contenders& cases);

/// The two together.
std::string work_heading(const Contenders& cases);

}  // namespace overlap
