#pragma once

#include "harness/config/option.hpp"

namespace overlap {

Command predict_command();

}  // namespace overlap
