#pragma once

#include <string>

#include "harness/core/model.hpp"

namespace overlap {

/// Reads a model's CSV. Throws InputError.
Model read_model(const std::string& path);

}  // namespace overlap
