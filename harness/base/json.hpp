#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace overlap::inline base {

using Json = nlohmann::ordered_json;

/// Indented. Bytes that are not UTF-8 (in a path, say) are replaced rather than refused.
std::string json_text(const Json& value);

}  // namespace overlap::inline base
