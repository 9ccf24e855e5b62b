// NCCL takes a setting that it cannot honour without a word. This finds those from what it did.
#pragma once

#include "harness/contest/ranking.hpp"

namespace overlap {

struct IgnoredSetting {
  std::string axis;
  std::string amounts_to;  // the value that would have done the same
  std::string reason;
};

/// Those that one case's own observations show.
std::vector<IgnoredSetting> ignored_by_nccl(const Case& item, const Observed& observed);

/// Notes on those, and on any that could not be confirmed.
std::vector<std::string> notes_on_path(const Case& item, const Observed& observed);

/// The same with those that the back end ignores, and with limits on blocks that left NCCL's
/// kernel as one of the `rivals` has it without them.
std::vector<IgnoredSetting> ignored_settings(const Summary& summary, const Contenders& rivals);

/// The case without them.
Case in_effect(const Summary& summary, const Contenders& rivals);

}  // namespace overlap
