#pragma once

#include <string>

#include "bench/policies/buckets.hpp"
#include "harness/config/settings.hpp"

namespace overlap {

/// In elements. They start as DeepSpeed's defaults.
struct Zero3Settings {
  Bytes reduce_bucket = 500'000'000;
  Bytes prefetch_bucket = 50'000'000;
  Bytes persistence = 100'000;
  Bytes reuse_distance = 1'000'000'000;
  Bytes max_live = 1'000'000'000;
};

struct Zero3Key {
  std::string_view name;  // in ds_config.json
  std::string_view word;  // in a case's name
  Bytes Zero3Settings::* member;
};

inline constexpr Zero3Key kZero3Keys[] = {
    {"reduce_bucket_size", "reduce", &Zero3Settings::reduce_bucket},
    {"stage3_prefetch_bucket_size", "prefetch", &Zero3Settings::prefetch_bucket},
    {"stage3_param_persistence_threshold", "persist", &Zero3Settings::persistence},
    {"stage3_max_reuse_distance", "reuse", &Zero3Settings::reuse_distance},
    {"stage3_max_live_parameters", "live", &Zero3Settings::max_live}};

/// A case keeps what its file said, like "reduce=65536+persist=2560", so that a saved folder needs
/// no file. Throws InputError.
Zero3Settings parse_zero3_settings(const std::string& text);

/// The job's own, but for what the policy sets.
Zero3Settings zero3_settings(const SchemeSpec& policy, const Job& job);

/// A user's ds_config.json. All its functions throw InputError.
class DeepSpeedConfig {
 public:
  /// Refuses a file that sets what the replay of ZeRO-3 does not have.
  explicit DeepSpeedConfig(std::string path);

  /// What the file says of the flags accumulate, batch, param-dtype and dtype.
  Entries flags() const;
  /// Once `axes` have those: the user must say what the file leaves to "auto", or only implies.
  void require_given(const Entries& axes) const;
  /// For parse_zero3_settings(), with "auto" as transformers fills it in for that model.
  std::string settings_text(const Model& model) const;

 private:
  /// The value at a path like "bf16/enabled" as text, or empty.
  std::string value_at(const std::string& key) const;
  std::string zero_value(std::string_view name) const;

  std::string path_;
  std::map<std::string, std::string> values_;
};

}  // namespace overlap
