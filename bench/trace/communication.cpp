#include "bench/trace/communication.hpp"

#include <algorithm>
#include <regex>
#include "bench/trace/kernel_names.hpp"
#include "harness/base/errors.hpp"
#include "harness/base/sort_by.hpp"

namespace overlap {
namespace {

struct NameFacts {
  bool is_nccl = false;
  bool is_peer_copy = false;
  CommSign sign = CommSign::none;
};

/// Judges each name once.
class NameJudge {
 public:
  NameJudge(const StringPool& texts, const NameFilter& also) : texts_(texts), also_(also) {}

  const NameFacts& of(const Kernel& kernel) {
    const auto [entry, is_new] = facts_.try_emplace(kernel.name);
    if (!is_new) return entry->second;
    const std::string& name = texts_[kernel.name];
    const CommSign sign = is_known_comm_kernel(name)                             ? CommSign::name
                          : also_ && (also_(name) || also_(function_name(name))) ? CommSign::flag
                                                                                 : CommSign::none;
    return entry->second = {is_nccl_kernel(name), kernel.is_copy && is_peer_copy(name), sign};
  }

 private:
  const StringPool& texts_;
  const NameFilter& also_;
  std::unordered_map<TextId, NameFacts> facts_;
};

/// `ranges` are by stream and start.
int range_over(const std::vector<CommRange>& ranges, const Kernel& kernel) {
  const auto after = std::ranges::upper_bound(
      ranges, std::pair(kernel.stream, kernel.span.begin), {},
      [](const CommRange& range) { return std::pair(range.stream, range.span.begin); });
  if (after == ranges.begin()) return -1;
  const CommRange& range = after[-1];
  constexpr Ns kRoundingNs = 1000;
  const bool holds = range.stream == kernel.stream && kernel.span.begin < range.span.end &&
                     kernel.span.end <= range.span.end + kRoundingNs;
  return holds ? static_cast<int>(after - ranges.begin()) - 1 : -1;
}

void mark_device(DeviceActivity& device, NameJudge& names) {
  sort_by(device.comm_ranges,
          [](const CommRange& range) { return std::pair(range.stream, range.span.begin); });
  std::vector<bool> has_known_kernel(device.comm_ranges.size());
  const auto for_all = [&](auto visit) {
    std::ranges::for_each(device.kernels, visit);
    std::ranges::for_each(device.copies, visit);
  };
  for_all([&](Kernel& each) {
    const NameFacts& facts = names.of(each);
    each.is_nccl = facts.is_nccl;
    each.sign = each.message != kNoMessage ? CommSign::metadata : facts.sign;
    each.range = range_over(device.comm_ranges, each);
    if (each.range >= 0 && facts.sign == CommSign::name)
      has_known_kernel[static_cast<std::size_t>(each.range)] = true;
  });
  // Beside NCCL's own kernel, other work under the annotation only prepares its buffers.
  for_all([&](Kernel& each) {
    if (each.range < 0 || each.is_comm()) return;
    if (!has_known_kernel[static_cast<std::size_t>(each.range)] || names.of(each).is_peer_copy)
      each.sign = CommSign::metadata;
  });
  std::ranges::copy_if(device.copies, std::back_inserter(device.kernels), &Kernel::is_comm);
  if (std::erase_if(device.copies, [](const Kernel& copy) { return copy.is_comm(); }) > 0)
    sort_by(device.kernels, [](const Kernel& each) { return each.span.begin; });
}

}  // namespace

NameFilter matching_any(const std::vector<std::string>& patterns) {
  std::vector<std::regex> expressions;
  for (const std::string& pattern : patterns) {
    if (pattern.empty()) throw InputError("is empty, and would match every kernel");
    try {
      expressions.emplace_back(pattern);
    } catch (const std::regex_error& error) {
      throw InputError("'" + printable(pattern) + "' is not a regular expression: " + error.what());
    }
  }
  return [expressions](const std::string& name) {
    // std::regex recurses for each letter.
    constexpr std::size_t kMostLetters = 1024;
    const std::string start = name.substr(0, kMostLetters);
    return std::ranges::any_of(
        expressions, [&](const std::regex& each) { return std::regex_search(start, each); });
  };
}

void mark_communication(GpuTrace& trace, const NameFilter& also) {
  NameJudge names(trace.texts, also);
  int communicating = 0;
  for (auto& [id, device] : trace.devices) {
    mark_device(device, names);
    communicating += std::ranges::any_of(device.kernels, &Kernel::is_comm) ? 1 : 0;
  }
  // Then the file holds several ranks, and its header is only the first one's.
  if (communicating > 1) trace.rank.reset();
}

}  // namespace overlap
