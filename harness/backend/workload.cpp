#include "harness/backend/workload.hpp"

#include <fmt/format.h>

namespace overlap {
namespace {

class JoinedWorkload final : public Workload {
 public:
  JoinedWorkload(const Kernels& kernels, const ComputeSpec& spec, const KernelOptions& options) {
    for (const ComputeSpec& each : kernels_in(spec))
      parts_.push_back(kernels.make_workload(each, options));
  }

  void launch() override {
    for (const auto& part : parts_) part->launch();
  }
  void poison_outputs() override {
    for (const auto& part : parts_) part->poison_outputs();
  }
  std::string find_error() const override {
    for (const auto& part : parts_) {
      if (std::string error = part->find_error(); !error.empty()) return error;
    }
    return "";
  }
  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    for (const auto& part : parts_) add_new_notes(part->notes(), notes);
    return notes;
  }

 private:
  std::vector<std::unique_ptr<Workload>> parts_;
};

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

std::unique_ptr<Workload> make_call(const Kernels& kernels, const ComputeSpec& spec,
                                    const KernelOptions& options) {
  if (spec.joined.empty()) return kernels.make_workload(spec, options);
  return std::make_unique<JoinedWorkload>(kernels, spec, options);
}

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
