#pragma once

#include "harness/config/option.hpp"

namespace overlap::inline report {

Command report_command();

}  // namespace overlap::inline report
