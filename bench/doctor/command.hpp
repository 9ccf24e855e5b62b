#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline doctor {

Command doctor_command();

}  // namespace overlap::inline doctor
