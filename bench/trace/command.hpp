#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline trace {

Command trace_command();

}  // namespace overlap::inline trace
