#pragma once

#include "bench/run/scaling.hpp"
#include "harness/config/option.hpp"

namespace overlap::inline run {

Command run_command(PublishParts publish);

}  // namespace overlap::inline run
