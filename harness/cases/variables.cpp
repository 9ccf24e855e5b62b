#include "harness/cases/variables.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <regex>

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

// The settings whose values are words, lists or paths. All others take numbers.
constexpr std::string_view kTextSettings =
    " CUDA_DEVICE_ORDER CUDA_MODULE_LOADING CUDA_VISIBLE_DEVICES"
    " NCCL_ALGO NCCL_COMM_ID NCCL_CONF_FILE NCCL_CTA_POLICY NCCL_DEBUG NCCL_DEBUG_FILE"
    " NCCL_DEBUG_SUBSYS NCCL_GRAPH_DUMP_FILE NCCL_GRAPH_FILE NCCL_HOSTID NCCL_IB_ADDR_FAMILY"
    " NCCL_IB_ADDR_RANGE NCCL_IB_HCA NCCL_LAUNCH_MODE NCCL_NET NCCL_NET_GDR_LEVEL"
    " NCCL_NET_MERGE_LEVEL NCCL_NET_PLUGIN NCCL_OOB_NET_IFNAME NCCL_P2P_LEVEL NCCL_PROFILER_PLUGIN"
    " NCCL_PROTO NCCL_SOCKET_FAMILY NCCL_SOCKET_IFNAME NCCL_THREAD_THRESHOLDS NCCL_TOPO_DUMP_FILE"
    " NCCL_TOPO_FILE NCCL_TUNER_PLUGIN NCCL_VERSION"
    " OMP_NUM_THREADS OMP_PLACES OMP_PROC_BIND OMP_SCHEDULE OMP_WAIT_POLICY GOMP_CPU_AFFINITY"
    " DNNL_CPU_ISA_HINTS DNNL_DEFAULT_FPMATH_MODE DNNL_MAX_CPU_ISA DNNL_VERBOSE"
    " ONEDNN_CPU_ISA_HINTS ONEDNN_DEFAULT_FPMATH_MODE ONEDNN_MAX_CPU_ISA ONEDNN_VERBOSE"
    " FI_CXI_RX_MATCH_MODE FI_LOG_LEVEL FI_MR_CACHE_MONITOR FI_PROVIDER"
    " UCX_LOG_LEVEL UCX_NET_DEVICES UCX_RNDV_SCHEME UCX_TLS OMPI_MCA_btl OMPI_MCA_pml ";

bool is_text_setting(std::string_view name) {
  return kTextSettings.find(" " + std::string(name) + " ") != std::string_view::npos;
}

bool matches(std::string_view text, const std::regex& pattern) {
  constexpr std::size_t kMostLetters = 500;  // std::regex recurses for each letter
  return text.size() <= kMostLetters && std::regex_match(text.begin(), text.end(), pattern);
}

bool is_number_or_switch(std::string_view value) {
  static const std::regex kPattern(
      R"(|-?\d{1,11}(\.\d{1,9})?(e-?\d\d?|[kmg]b?)?|0x[\da-f]{1,8}|y|n|yes|no|on|off|true|false|auto|none|inf)",
      std::regex::icase);
  return matches(value, kPattern);
}

/// Whether it reads as a name or a shape, like e4m3fn, GPT2LMHeadModel, enp134s0f0 or 8x4096x4096.
/// A token is longer, or changes between small letters, capitals and digits far more often.
bool is_word(std::string_view piece) {
  static const std::regex kShape(R"(\d{1,11}(x\d{1,11})*)");
  static const std::regex kSyllable(R"([A-Z]*[a-z]{1,15}|[A-Z]{1,8}|\d{1,4}|.)");
  constexpr std::size_t kMostLetters = 36;
  if (piece.size() > kMostLetters) return false;
  const auto syllables =
      std::distance(std::cregex_iterator(piece.begin(), piece.end(), kSyllable), {});
  if (matches(piece, kShape)) return true;
  if (piece.size() <= 12) return syllables <= 6;
  const bool has_small_letters = piece.find_first_of("abcdefghijklmnopqrstuvwxyz") != piece.npos;
  return has_small_letters && syllables <= std::ssize(piece) / 3;
}

/// By its last word, so that hf_token is one, and tokens, tokenizer and key_dtype are not.
bool names_a_secret(std::string_view name) {
  static const std::regex kPattern(
      R"(.*(key|token|secret|passw(or)?d|passphrase|pwd|auth|cred(ential)?s?|bearer|jwt)|(.*_)?(pin|pw)|.*_pass)",
      std::regex::icase);
  return matches(name, kPattern) && !lower(name).ends_with("_ib_pkey");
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

bool suggests_secret(std::string_view name) {
  const std::string folded = lower(name);
  if (folded.ends_with("_ib_pkey")) return false;  // an InfiniBand partition
  return holds_any(
      folded, {"key", "token", "secret", "pass", "pwd", "auth", "cred", "uuid", "bearer", "jwt"});
}

std::string safe_value(std::string_view name, const std::string& value) {
  const bool is_safe =
      is_text_setting(name) ? !holds_any(value, {"://", "@"}) : is_number_or_switch(value);
  return is_safe ? value : "***";
}

bool can_name_a_case(std::string_view name, std::string_view value) {
  if (is_text_setting(name)) return !holds_any(value, {"://", "@"});
  if (names_a_secret(name))
    return value.size() <= 5 && is_number_or_switch(value);  // per_token=true
  if (is_number_or_switch(value)) return true;
  while (!value.empty()) {
    const std::size_t end = std::min(value.find_first_of(" _-+*./,:;=^()[]{}'\""), value.size());
    if (!is_word(value.substr(0, end))) return false;
    value.remove_prefix(std::min(end + 1, value.size()));
  }
  return true;
}

}  // namespace overlap
