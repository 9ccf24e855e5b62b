#pragma once

#include "harness/config/option.hpp"

namespace overlap {

Command doctor_command();

}  // namespace overlap
