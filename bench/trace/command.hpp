#pragma once

#include "harness/config/option.hpp"

namespace overlap {

Command trace_command();

}  // namespace overlap
