#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace overlap {

/// Environment variables by name. One without a value is unset.
using Variables = std::map<std::string, std::optional<std::string>>;

/// "NCCL_ALGO=Ring;NCCL_PROTO=unset", or "none". Only variables that results record are allowed.
Variables parse_variables(std::string_view text);
std::string format_variables(const Variables& variables);

/// Gives this process those values, and returns what they replaced.
Variables set_variables(const Variables& variables);

}  // namespace overlap
