#pragma once

#include "harness/output/report.hpp"

namespace overlap {

/// The report of one nccl-tests log, or of a set, in which dead and slow ones are named first.
/// Throws InputError if no log has a result.
Report logs_report(const std::vector<std::string>& paths);

}  // namespace overlap
