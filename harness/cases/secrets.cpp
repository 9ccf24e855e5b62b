#include "harness/cases/secrets.hpp"

#include <algorithm>
#include <regex>
#include "harness/base/text.hpp"

namespace overlap {
namespace {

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
