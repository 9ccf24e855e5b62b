#include "bench/trace/analysis/collective_times.hpp"

#include <fmt/format.h>
#include <array>
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

void add_call(CallTotals& totals, const TracedCollective& call, double weight) {
  totals.count += weight;
  totals.time_us += weight * to_us(call.time);
  totals.exposed_us += weight * call.exposed_us;
}

void divide(CallTotals& totals, double by) {
  totals = {totals.count / by, totals.time_us / by, totals.exposed_us / by};
}

/// The all-to-alls whose size does not come back in every step and on every GPU of the group. Each
/// gets the smallest size of those like it, since a job can have several that differ widely.
std::map<TracedMessage, Bytes> uneven_sizes(const std::vector<DeviceTime>& devices) {
  std::map<TracedMessage, std::size_t> steady_gpus;
  std::size_t gpus = 0;
  for (const DeviceTime& device : devices) {
    std::map<TracedMessage, std::size_t> counts;
    for (const TracedCollective& call : device.calls) {
      if (call.message.kind == "all-to-all" && call.message.bytes) ++counts[call.message];
    }
    // The first and the last step may be cut short.
    for (const auto& [message, count] : counts)
      steady_gpus[message] +=
          count + 2 >= device.steps.size() && (count > 1 || device.steps.size() < 2) ? 1U : 0U;
    gpus += counts.empty() ? 0U : 1U;
  }
  constexpr Bytes kWidestGap = 4;
  std::map<TracedMessage, Bytes> uneven;
  std::map<std::pair<std::optional<DataType>, int>, std::pair<Bytes, Bytes>> ranges;
  for (const auto& [message, steady] : steady_gpus) {  // by size
    const auto group = std::clamp<std::size_t>(static_cast<std::size_t>(message.ranks), 1, gpus);
    if (!message.is_uneven && steady >= group) continue;
    auto& [least, most] = ranges[{message.dtype, message.ranks}];
    const Bytes bytes = message.bytes.value_or(0);
    if (bytes / kWidestGap > most) least = bytes;
    most = bytes;
    uneven[message] = least;
  }
  return uneven;
}

void add_gpu(const DeviceTime& device, const std::map<TracedMessage, Bytes>& uneven,
             std::map<TracedMessage, CollectiveTime>& kinds) {
  std::map<TracedMessage, std::vector<double>> times_us;
  for (const TracedCollective& call : device.calls) {
    TracedMessage message = call.message;
    const Bytes bytes = message.bytes.value_or(0);
    if (uneven.contains(message))
      std::tie(message.bytes, message.is_uneven) = std::pair(uneven.at(message), true);
    CollectiveTime& kind = kinds[message];
    kind.least_bytes = std::min(kind.least_bytes, bytes);
    kind.most_bytes = std::max(kind.most_bytes, bytes);
    kind.sum_of_bytes += static_cast<double>(bytes);
    kind.blocks = std::max(kind.blocks, call.blocks);
    add_call(kind.all, call, 1);
    if (device.steps.empty()) add_call(kind.per_step, call, kNone);
    if (device.is_in_step(call.span.begin))
      add_call(kind.per_step, call, 1 / static_cast<double>(device.steps.size()));
    times_us[message].push_back(to_us(call.time));
  }
  for (const auto& [message, times] : times_us) {
    CollectiveTime& kind = kinds[message];
    ++kind.gpus;
    kind.median_us = std::fmin(kind.median_us, median(times));
  }
}

std::string size_in(Bytes bytes, const std::array<const char*, 4>& units) {
  auto size = static_cast<double>(bytes);
  std::size_t power = 0;
  for (; size >= 999.5 && power + 1 < units.size(); ++power) size /= 1024;
  return fmt::format("{:.3g}{}", size, units[power]);
}

std::string named(const TracedMessage& message, std::string (*size_text)(Bytes)) {
  const std::string kind = message.kind.empty() ? "unknown collective" : message.kind;
  if (message.is_uneven) return "uneven " + kind;
  return message.bytes ? kind + " of " + size_text(*message.bytes) : kind;
}

}  // namespace

double CollectiveTime::busbw_gb_per_s() const {
  const std::optional<CollectiveKind> kind = runnable_kind(message);
  const bool is_rooted = message.kind == "broadcast" || message.kind == "reduce";
  if (!message.bytes || (!kind && !is_rooted)) return kNone;
  if (kind && message.ranks == 0 && kind != CollectiveKind::send_recv) return kNone;
  const double factor = kind ? bus_factor(*kind, message.ranks) : 1;
  return factor * static_cast<double>(*message.bytes) / median_us / 1000;
}

std::vector<CollectiveTime> collective_times(const std::vector<DeviceTime>& devices) {
  std::map<TracedMessage, CollectiveTime> kinds;
  const std::map<TracedMessage, Bytes> uneven = uneven_sizes(devices);
  for (const DeviceTime& device : devices) add_gpu(device, uneven, kinds);
  std::vector<CollectiveTime> times;
  for (auto& [message, kind] : kinds) {
    kind.message = message;
    if (message.is_uneven && message.bytes)
      kind.message.bytes = static_cast<Bytes>(kind.sum_of_bytes / kind.all.count);
    divide(kind.all, static_cast<double>(kind.gpus));
    divide(kind.per_step, static_cast<double>(kind.gpus));
    times.push_back(kind);
  }
  sort_by(times, [](const CollectiveTime& each) {
    const auto gpus = static_cast<double>(each.gpus);
    return std::pair(-each.all.exposed_us * gpus, -each.all.time_us * gpus);
  });
  return times;
}

std::optional<CollectiveKind> runnable_kind(const TracedMessage& message) {
  for (const auto& spelling : names<CollectiveKind>().spellings) {
    if (spelling.text == message.kind) return spelling.value;
  }
  return std::nullopt;
}

std::string message_flags(const TracedMessage& message) {
  std::string flags = runnable_kind(message) ? " --collective " + message.kind : "";
  // Messages of other types travel as fp32, in whole elements.
  const Bytes element = element_bytes(message.dtype.value_or(DataType::fp32));
  if (message.bytes && *message.bytes >= element)
    flags += " --size " + format_bytes(*message.bytes / element * element);
  if (message.dtype && message.dtype != DataType::fp32)
    flags += " --dtype " + name_of(*message.dtype);
  return flags;
}

std::string rounded_bytes(Bytes bytes) { return size_in(bytes, {"", "K", "M", "G"}); }

std::string size_words(Bytes bytes) { return size_in(bytes, {" bytes", " KiB", " MiB", " GiB"}); }

std::string message_text(const TracedMessage& message) { return named(message, rounded_bytes); }

std::string message_words(const TracedMessage& message) { return named(message, size_words); }

}  // namespace overlap
