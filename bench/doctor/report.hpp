#pragma once

#include <string>

#include "bench/session/fitness.hpp"
#include "harness/output/format.hpp"

namespace overlap::inline doctor {

std::string doctor_report(const Findings& findings, const RunFacts& facts, Format format);

}  // namespace overlap::inline doctor
