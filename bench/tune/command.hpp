#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline tune {

Command tune_command();

}  // namespace overlap::inline tune
