#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline predict {

Command predict_command();

}  // namespace overlap::inline predict
