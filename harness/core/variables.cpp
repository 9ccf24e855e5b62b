#include "harness/core/variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "harness/core/errors.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/text.hpp"

namespace overlap {
namespace {

constexpr const char* kUnset = "unset";

/// They become part of a case's name, and of commands that are printed to be run.
bool is_plain(const std::string& text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           signs.find(letter) != std::string_view::npos;
  });
}

}  // namespace

Variables parse_variables(std::string_view text) {
  Variables variables;
  if (normal_spelling(text) == "none") return variables;
  for (const std::string& setting : split(text, ';')) {
    const std::vector<std::string> sides = split(setting, '=');
    if (sides.size() != 2 || !is_plain(sides[0], "_") || !is_plain(sides[1], "_-+.:^/")) {
      throw InputError(
          fmt::format("'{}' is not NAME=VALUE, with a value of letters, digits and _-+.:^/; write "
                      "one like NCCL_ALGO=Ring,Tree",
                      setting));
    }
    if (!is_recorded_variable(sides[0])) {
      throw InputError(
          fmt::format("{} cannot be swept: only NCCL_*, OMP_*, oneDNN's and CUDA's own tuning "
                      "variables can, in capitals. Set it in the shell",
                      sides[0]));
    }
    if (sides[0] == "CUDA_VISIBLE_DEVICES" || sides[0] == "CUDA_DEVICE_ORDER" ||
        sides[0] == "NCCL_HOSTID") {
      throw InputError(sides[0] +
                       " chooses the machine, and a result folder holds one; set it in the shell");
    }
    if (!variables.emplace(sides[0], sides[1] == kUnset ? std::nullopt : std::optional(sides[1]))
             .second) {
      throw InputError(sides[0] + " is given twice");
    }
  }
  return variables;
}

std::string format_variables(const Variables& variables) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables)
    settings.push_back(name + "=" + value.value_or(kUnset));
  return settings.empty() ? "none" : join(settings, ";");
}

Variables set_variables(const Variables& variables) {
  Variables replaced;
  for (const auto& [name, value] : variables) {
    const char* const before = std::getenv(name.c_str());
    replaced[name] = before == nullptr ? std::nullopt : std::optional<std::string>(before);
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
  return replaced;
}

}  // namespace overlap
