#pragma once

#include <string>

#include "bench/session/fitness.hpp"
#include "harness/output/report.hpp"

namespace overlap {

Report doctor_report(const Findings& findings, const RunFacts& facts);

}  // namespace overlap
