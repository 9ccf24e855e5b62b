#pragma once

#include "bench/predict/prediction.hpp"

namespace overlap::inline predict {

/// Where the figures came from, in words.
struct Sources {
  std::string backend;  // of the link: "cuda", "host", "simulated" or "nccl-tests"
  std::vector<std::string> notes;
};

/// Reads a link (an nccl-tests log or a result folder) and a profile (a result folder, or empty),
/// and says in `sources` what was taken from where. Throws InputError.
Basis read_basis(Model model, DataType dtype, const std::string& link_path,
                 const std::string& profile_path, Sources& sources);

}  // namespace overlap::inline predict
