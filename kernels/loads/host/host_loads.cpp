#include "kernels/loads/host/host_loads.hpp"

#include <fmt/format.h>

#include <cstring>

#include "harness/base/clocks.hpp"
#include "kernels/loads/thread_loads.hpp"

namespace overlap {
namespace {

/// Copies its way round two buffers that are too large for the cache.
class Copier {
 public:
  Copier(HostBackend& backend, double gb_per_s)
      : bytes_per_us_(1000 * gb_per_s),
        from_(
            backend.allocate(std::clamp(2 * backend.traits().cache_bytes, 32 * kMiB, 512 * kMiB))),
        to_(backend.allocate(from_->size())) {
    from_->poison();
    to_->poison();
  }

  /// Moves the next block unless `moved` is ahead of the rate, and adds its reads and writes.
  bool keep_up(double& moved, double elapsed_us) {
    constexpr Bytes kBlock = 64 * kKiB;
    if (bytes_per_us_ > 0 && moved > bytes_per_us_ * elapsed_us) return false;
    if (offset_ + kBlock > from_->size()) offset_ = 0;
    std::memcpy(to_->data() + offset_, from_->data() + offset_, kBlock);
    offset_ += kBlock;
    moved += 2 * kBlock;
    return true;
  }

 private:
  double bytes_per_us_;
  std::unique_ptr<Buffer> from_, to_;
  Bytes offset_ = 0;
};

std::unique_ptr<Load> make_memory_load(HostBackend& backend, const LoadSpec& spec) {
  const auto stream = [copier = std::make_shared<Copier>(backend, spec.gb_per_s)](
                          const std::function<bool()>& goes_on) {
    const auto started = std::chrono::steady_clock::now();
    double moved = 0;
    while (goes_on()) {
      const std::chrono::duration<double, std::micro> elapsed =
          std::chrono::steady_clock::now() - started;
      if (!copier->keep_up(moved, elapsed.count()))
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    return moved / 1e9;
  };
  const std::vector<int> cpus = backend.traits().spare_cpus;
  return make_thread_load(
      1, cpus, stream,
      {cpus.empty() ? "no core was spare, so the memory load also took CPU time from the rank"
                    : "the load ran on CPUs " + format_ranges(cpus)});
}

class BusyBursts final : public Load {
 public:
  BusyBursts(HostBackend& backend, const LoadSpec& spec) : backend_(backend) {
    if (spec.kind == LoadKind::memory) copier_.emplace(backend, spec.gb_per_s);
  }

  int streams() const override { return 1; }
  void prepare(const std::vector<Burst>& /*bursts*/) override { used_us_ = moved_ = 0; }
  void launch(const Burst& burst) override {
    backend_.stream(burst.stream).enqueue([this, burst] { run_burst(burst.length_us); });
  }

  double finish(const Timeline& timeline) override {
    return copier_ ? moved_ / used_us_ / 1000 : used_us_ / total_length_us(timeline.bursts);
  }

 private:
  void run_burst(double length_us) {
    const double before_us = cpu_time_us();
    double used_us = 0;
    double moved = 0;
    while (used_us < length_us) {
      if (copier_) copier_->keep_up(moved, used_us);
      used_us = cpu_time_us() - before_us;
    }
    used_us_ += used_us;
    moved_ += moved;
  }

  HostBackend& backend_;
  std::optional<Copier> copier_;
  double used_us_ = 0, moved_ = 0;
};

}  // namespace

std::unique_ptr<Load> make_host_load(HostBackend& backend, const LoadSpec& spec,
                                     bool replaces_collective) {
  if (spec.kind != LoadKind::cpu && spec.kind != LoadKind::memory) {
    throw Unsupported(fmt::format("the {} load needs a GPU", name_of(spec.kind)));
  }
  if (!replaces_collective)
    return spec.kind == LoadKind::cpu ? make_cpu_load(backend, spec)
                                      : make_memory_load(backend, spec);
  if (spec.kind == LoadKind::cpu && (spec.count != 1 || spec.other_cores)) {
    throw Unsupported(
        "a collective has one thread on the rank's own cores, so only cpu:1 can take its place");
  }
  return std::make_unique<BusyBursts>(backend, spec);
}

}  // namespace overlap
