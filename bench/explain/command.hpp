#pragma once

#include "harness/config/option.hpp"

namespace overlap {

Command explain_command();

}  // namespace overlap
