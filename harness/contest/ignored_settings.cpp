#include "harness/contest/ignored_settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

std::string why_no_copy_engines(const Case& item) {
  if (item.buffers != Buffers::symmetric) return "copy engines need --buffers symmetric";
  if (item.collective != CollectiveKind::all_gather &&
      item.collective != CollectiveKind::all_to_all)
    return "NCCL ran a kernel, and has no " + name_of(item.collective) + " on copy engines";
  return "NCCL ran a kernel all the same; copy engines need peer access between all GPUs, and CUDA "
         "12.5";
}

bool could_save_blocks(const Case& item, const Observed& observed) {
  const bool gathers_or_scatters = item.collective == CollectiveKind::all_gather ||
                                   item.collective == CollectiveKind::reduce_scatter;
  return gathers_or_scatters && observed.path == Observed::kRegisteredPath &&
         observed.nvls == "used";
}

bool has_same_kernel(const Observed& one, const Observed& other) {
  return one.ctas == other.ctas && one.algorithm == other.algorithm &&
         one.protocol == other.protocol && one.path == other.path;
}

}  // namespace

std::vector<IgnoredSetting> ignored_by_nccl(const Case& item, const Observed& observed) {
  if (observed.path.empty()) return {};
  std::vector<IgnoredSetting> ignored;
  if (item.buffers != Buffers::plain && observed.path == Observed::kPlainPath)
    ignored.push_back({"buffers", "plain", "NCCL went through its own buffers all the same"});
  if (item.buffers == Buffers::symmetric && observed.path == Observed::kRegisteredPath)
    ignored.push_back({"buffers", "registered", "NCCL used them as merely registered ones"});
  if (item.cta_policy == CtaPolicy::zero && !observed.holds_no_sm())
    ignored.push_back({"cta-policy", "default", why_no_copy_engines(item)});
  if (item.cta_policy == CtaPolicy::efficiency && !could_save_blocks(item, observed)) {
    ignored.push_back({"cta-policy", "default",
                       "it acts on registered all-gathers and reduce-scatters over NVLS"});
  }
  for (const auto& [axis, count] :
       {std::pair("max-ctas", item.max_ctas), {"min-ctas", item.min_ctas}}) {
    if (count > 0 && observed.holds_no_sm())
      ignored.push_back({axis, "auto", "copy engines use no blocks"});
  }
  return ignored;
}

std::vector<std::string> notes_on_path(const Case& item, const Observed& observed) {
  std::vector<std::string> notes;
  for (const auto& [axis, amounts_to, reason] : ignored_by_nccl(item, observed))
    notes.push_back(
        fmt::format("{} {} had no effect: {}", axis, find_axis(axis)->get(item), reason));
  if (observed.path.empty() &&
      (item.buffers != Buffers::plain || item.cta_policy != CtaPolicy::usual)) {
    notes.emplace_back(
        "whether NCCL honoured the buffers and the policy is unknown: that needs its log, and so "
        "NCCL_DEBUG unset and an NCCL that has ncclResetDebugInit");
  }
  return notes;
}

std::vector<IgnoredSetting> ignored_settings(const Summary& summary, const Contenders& rivals) {
  const Case& item = summary.item;
  std::vector<IgnoredSetting> ignored = ignored_by_nccl(item, summary.observed);
  for (const Axis& axis : axes()) {
    if (axis.role != AxisRole::setting || axis.idle == nullptr || axis.is_default(item)) continue;
    if (const auto reason = axis.idle(item, summary.on_gpu ? BackendKind::cuda : BackendKind::host))
      ignored.push_back({axis.name, axis.default_text, *reason});
  }
  for (const auto& [axis, count] :
       {std::pair("max-ctas", &Case::max_ctas), {"min-ctas", &Case::min_ctas}}) {
    Case without = item;
    without.*count = 0;
    const auto is_alike = [&](const Summary* rival) {
      return rival->item == without && has_same_kernel(rival->observed, summary.observed);
    };
    if (item.*count > 0 && std::ranges::any_of(rivals, is_alike)) {
      ignored.push_back(
          {axis, "auto",
           fmt::format("NCCL used {:.0f} blocks without it too", summary.observed.ctas)});
    }
  }
  return ignored;
}

Case in_effect(const Summary& summary, const Contenders& rivals) {
  Case item = summary.item;
  for (const IgnoredSetting& each : ignored_settings(summary, rivals))
    find_axis(each.axis)->set(item, each.amounts_to);
  return item;
}

}  // namespace overlap
