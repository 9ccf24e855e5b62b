#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace overlap {

/// Environment variables by name. One without a value is unset.
using Variables = std::map<std::string, std::optional<std::string>>;

/// The variables that a process has.
using Environment = std::map<std::string, std::string>;

inline constexpr const char* kUnset = "unset";

/// Whether a value is plain enough to be part of a case's name.
bool can_be_named(const std::string& value);

/// "NCCL_ALGO=Ring;NCCL_PROTO=unset", or "none". Only variables that results record are allowed.
/// A comma or semicolon inside a value has a backslash before it.
Variables parse_variables(std::string_view text);
std::string format_variables(const Variables& variables);

/// The trimmed pieces between the separators that have no backslash before them.
std::vector<std::string> split_unescaped(std::string_view text, char separator);

/// Whether the libraries read a comma in its value as a list that is used all at once.
bool takes_a_list(std::string_view name);

/// Gives this process those values, and returns what they replaced.
Variables set_variables(const Variables& variables);

// Results are shared, so they hold only text that is known to be safe.

/// Whether a name says that it holds a secret, like HF_TOKEN.
bool suggests_secret(std::string_view name);

/// A variable's value if it is a number, a switch, or that of a known setting. Otherwise "***".
std::string safe_value(std::string_view name, const std::string& value);

/// Whether the user may put NAME=VALUE into a case's name, where it cannot be hidden. A value made
/// of words and numbers may, like bfloat16 or meta-llama/Llama-3.1-8B, but a token may not.
bool can_name_a_case(std::string_view name, std::string_view value);

}  // namespace overlap
