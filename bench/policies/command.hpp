#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline policies {

Command buckets_command();

}  // namespace overlap::inline policies
