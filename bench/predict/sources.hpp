#pragma once

#include "bench/predict/report.hpp"

namespace overlap::inline predict {

/// Reads a link (an nccl-tests log or a result folder) and a profile (a result folder, or empty),
/// and says in `sources` what was taken from where. Throws InputError.
Basis read_basis(Model model, DataType dtype, const std::string& link_path,
                 const std::string& profile_path, Sources& sources);

}  // namespace overlap::inline predict
