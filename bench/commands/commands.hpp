#pragma once
// Each is defined in the command.cpp of its folder. `run` and `compare` have headers of their own.

#include "harness/config/settings.hpp"

namespace overlap {

Command explain_command();
Command tune_command();
Command buckets_command();
Command predict_command();
Command trace_command();
Command report_command();
Command doctor_command();

}  // namespace overlap
