#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline run {

Command run_command();

}  // namespace overlap::inline run
