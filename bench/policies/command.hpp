#pragma once

#include "harness/config/option.hpp"

namespace overlap {

Command buckets_command();

}  // namespace overlap
