#pragma once

#include "bench/trace/readers/trace_file.hpp"
#include "harness/config/request.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Writes the model to the file that `flag` names. Throws InputError.
Report export_model(const std::vector<std::string>& paths, const NameFilter& comm,
                    const Entry& flag);

}  // namespace overlap
