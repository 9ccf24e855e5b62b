#include "harness/cases/variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/machine.hpp"

namespace overlap {
namespace {

constexpr std::string_view kSignsOfAValue = "_-+.:^/={},;";

/// They become part of a case's name, and of commands that are printed to be run.
bool is_plain(const std::string& text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           signs.find(letter) != std::string_view::npos;
  });
}

constexpr std::string_view kEscaped = ",;";

std::string unescaped(std::string_view text) {
  std::string value;
  for (const char letter : text) {
    if (value.ends_with('\\') && kEscaped.find(letter) != std::string_view::npos) value.pop_back();
    value += letter;
  }
  return value;
}

std::string escaped(std::string_view value) {
  std::string text;
  for (const char letter : value) {
    if (kEscaped.find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  return text;
}

}  // namespace

std::vector<std::string> split_unescaped(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (const std::string& piece : split(text, separator)) {
    if (!pieces.empty() && pieces.back().ends_with('\\')) {
      pieces.back() += separator + piece;
    } else {
      pieces.push_back(piece);
    }
  }
  return pieces;
}

bool can_be_named(const std::string& value) { return is_plain(value, kSignsOfAValue); }

bool takes_a_list(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "NCCL_IB_HCA", "NCCL_SOCKET_IFNAME", "NCCL_DEBUG_SUBSYS", "UCX_NET_DEVICES",
      "UCX_TLS",     "FI_PROVIDER",        "OMPI_MCA_btl",      "GOMP_CPU_AFFINITY"};
  return std::ranges::count(kNames, name) > 0;
}

Variables parse_variables(std::string_view text) {
  Variables variables;
  if (normal_spelling(text) == "none") return variables;
  for (const std::string& setting : split_unescaped(text, ';')) {
    const std::size_t equals = std::min(setting.find('='), setting.size());
    const std::string name = trim(setting.substr(0, equals));
    const std::string value = unescaped(trim(setting.substr(std::min(equals + 1, setting.size()))));
    if (!is_plain(name, "_") || !is_plain(value, kSignsOfAValue)) {
      throw InputError(fmt::format(
          "'{}' is not NAME=VALUE, with a value of letters, digits, _-+.:^/={{}} and \\, or "
          "\\; for those two signs; write one like NCCL_ALGO=Ring,Tree",
          setting));
    }
    if (!is_recorded_variable(name)) {
      throw InputError(fmt::format(
          "{} cannot be swept: only NCCL_*, OMP_*, FI_*, UCX_*, oneDNN's and CUDA's own "
          "tuning variables can, in capitals, and none that looks like a secret. Set "
          "it in the shell",
          name));
    }
    if (name == "CUDA_VISIBLE_DEVICES" || name == "CUDA_DEVICE_ORDER" || name == "NCCL_HOSTID") {
      throw InputError(name +
                       " chooses the machine, and a result folder holds one; set it in the shell");
    }
    if (!variables.emplace(name, value == kUnset ? std::nullopt : std::optional(value)).second) {
      throw InputError(name + " is given twice");
    }
  }
  return variables;
}

std::string format_variables(const Variables& variables) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables)
    settings.push_back(name + "=" + escaped(value.value_or(kUnset)));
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
