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

void add_gpu(const DeviceTime& device, std::map<TracedMessage, CollectiveTime>& kinds) {
  std::map<TracedMessage, std::vector<double>> times_us;
  for (const TracedCollective& call : device.calls) {
    CollectiveTime& kind = kinds[call.message];
    kind.blocks = std::max(kind.blocks, call.blocks);
    add_call(kind.all, call, 1);
    if (device.steps.empty()) add_call(kind.per_step, call, kNone);
    if (device.is_in_step(call.span.begin))
      add_call(kind.per_step, call, 1 / static_cast<double>(device.steps.size()));
    times_us[call.message].push_back(to_us(call.time));
  }
  for (const auto& [message, times] : times_us) {
    CollectiveTime& kind = kinds[message];
    ++kind.gpus;
    kind.median_us = std::fmin(kind.median_us, median(times));
  }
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
  for (const DeviceTime& device : devices) add_gpu(device, kinds);
  std::vector<CollectiveTime> times;
  for (auto& [message, kind] : kinds) {
    kind.message = message;
    divide(kind.all, static_cast<double>(kind.gpus));
    divide(kind.per_step, static_cast<double>(kind.gpus));
    times.push_back(kind);
  }
  sort_by(times, [](const CollectiveTime& each) {
    return std::pair(-each.all.exposed_us, -each.all.time_us);
  });
  return times;
}

std::optional<CollectiveKind> runnable_kind(const TracedMessage& message) {
  for (const auto& spelling : names<CollectiveKind>().spellings) {
    if (spelling.text == message.kind) return spelling.value;
  }
  return std::nullopt;
}

std::string rounded_bytes(Bytes bytes) {
  auto size = static_cast<double>(bytes);
  std::size_t power = 0;
  for (; size >= 999.5 && power < 3; ++power) size /= 1024;
  return fmt::format("{:.3g}{}", size, std::array{"", "K", "M", "G"}[power]);
}

std::string message_text(const TracedMessage& message) {
  const std::string kind = message.kind.empty() ? "unknown collective" : message.kind;
  return message.bytes ? kind + " of " + rounded_bytes(*message.bytes) : kind;
}

}  // namespace overlap
