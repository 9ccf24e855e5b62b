#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace overlap {

using Json = nlohmann::ordered_json;

/// Indented. Bytes that are not UTF-8 (in a path, say) are replaced rather than refused.
std::string json_text(const Json& value);
/// The same on one line, without its break.
std::string json_line(const Json& value);

/// With that replacement made.
std::string as_utf8(const std::string& text);

}  // namespace overlap
