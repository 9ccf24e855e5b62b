#include "harness/backend/cold_cache.hpp"

#include <fmt/format.h>
#include "harness/backend/joined_workload.hpp"

namespace overlap {
namespace {

class TakingTurns final : public Workload {
 public:
  TakingTurns(const Kernels& kernels, const ComputeSpec& spec, const KernelOptions& options,
              std::size_t count) {
    while (copies_.size() < count) copies_.push_back(make_call(kernels, spec, options));
  }

  void launch() override {
    last_ = (last_ + 1) % copies_.size();
    copies_[last_]->launch();
  }
  void poison_outputs() override {
    for (const auto& copy : copies_) copy->poison_outputs();
  }
  std::string find_error() const override { return copies_[last_]->find_error(); }
  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = copies_.front()->notes();
    if (copies_.size() == 1) {
      notes.emplace_back("cache cold had no effect: the tensors are over twice the cache's size");
    }
    return notes;
  }

 private:
  std::vector<std::unique_ptr<Workload>> copies_;
  std::size_t last_ = 0;
};

}  // namespace

std::size_t copies_for_cold_cache(Bytes footprint, Bytes cache_bytes) {
  const Bytes between_uses = 2 * cache_bytes;
  return footprint >= between_uses ? 1 : 1 + (between_uses + footprint - 1) / footprint;
}

std::unique_ptr<Workload> make_cold_workload(const Kernels& kernels, const ComputeSpec& spec,
                                             const KernelOptions& options, Bytes cache_bytes) {
  constexpr std::size_t kMostCopies = 1024;
  for (const ComputeSpec& kernel : kernels_in(spec)) {
    if (kernel.footprint == 0)
      throw Unsupported(
          "cache cold needs the size of the tensors, which only built-in kernels give");
  }
  if (cache_bytes == 0)
    throw Unsupported("cache cold needs the cache's size, which is unknown here");
  const std::size_t copies = copies_for_cold_cache(spec.footprint, cache_bytes);
  if (copies > kMostCopies) {
    throw Unsupported(fmt::format(
        "cache cold would need {} copies of such small tensors (limit {})", copies, kMostCopies));
  }
  return std::make_unique<TakingTurns>(kernels, spec, options, copies);
}

}  // namespace overlap
