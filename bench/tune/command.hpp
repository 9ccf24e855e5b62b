#pragma once

#include "harness/config/option.hpp"

namespace overlap {

Command tune_command();

}  // namespace overlap
