#include "bench/policies/frameworks.hpp"

namespace overlap {
namespace {

Lines nothing_to_set(const Choice& /*choice*/) { return {}; }

const RegisteredFramework kAllAtTheEnd(kSerial.name, 1, nothing_to_set,
                                       {.size = kNoLimit,
                                        .size_is_fixed = true,
                                        .rest_after_backward = true});

}  // namespace

}  // namespace overlap
