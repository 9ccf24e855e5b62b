#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline compare {

Command compare_command();

}  // namespace overlap::inline compare
