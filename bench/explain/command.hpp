#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline explain {

Command explain_command();

}  // namespace overlap::inline explain
