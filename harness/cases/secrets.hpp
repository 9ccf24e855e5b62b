#pragma once

#include <string>
#include <string_view>

// Results are shared, so they hold only text that is known to be safe.
namespace overlap {

/// Whether a name says that it holds a secret, like HF_TOKEN.
bool suggests_secret(std::string_view name);

/// A variable's value if it is a number, a switch, or that of a known setting. Otherwise "***".
std::string safe_value(std::string_view name, const std::string& value);

/// Whether the user may put NAME=VALUE into a case's name, where it cannot be hidden. A value made
/// of words and numbers may, like bfloat16 or meta-llama/Llama-3.1-8B, but a token may not.
bool can_name_a_case(std::string_view name, std::string_view value);

}  // namespace overlap
