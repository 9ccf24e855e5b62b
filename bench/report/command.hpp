#pragma once

#include "harness/config/option.hpp"

namespace overlap {

Command report_command();

}  // namespace overlap
