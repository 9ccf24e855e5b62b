#include "kernels/loads/cuda/cuda_loads.hpp"

#include <fmt/format.h>

#include "kernels/loads/cuda/occupier_kernel.hpp"

namespace overlap {
namespace {

class PcieLoad final : public Load {
 public:
  PcieLoad(CudaBackend& backend, Direction direction) : backend_(backend) {
    if (direction != Direction::d2h) routes_.push_back({cudaMemcpyHostToDevice, {}, {}});
    if (direction != Direction::h2d) routes_.push_back({cudaMemcpyDeviceToHost, {}, {}});
  }

  int streams() const override { return static_cast<int>(routes_.size()); }

  void prepare(const std::vector<Burst>& bursts) override {
    bytes_ = std::ranges::max(bursts, {}, &Burst::bytes).bytes;
    copied_bytes_ = 0;
    replaces_collective_ = bursts.front().length_us > 0;
    for (Route& route : routes_) {
      if (route.device && route.device->size() >= bytes_) continue;
      route.host = allocate_pinned(bytes_);
      route.device = backend_.allocate(bytes_);
      route.device->poison();
    }
  }

  void launch(const Burst& burst) override {
    const Route& route = routes_[burst.stream == Stream::second_side ? 1 : 0];
    void* from = route.host.get();
    void* to = route.device->data();
    if (route.kind == cudaMemcpyDeviceToHost) std::swap(from, to);
    OVERLAP_CHECK(cudaMemcpyAsync, to, from, burst.bytes, route.kind,
                  backend_.stream(burst.stream));
    copied_bytes_ += burst.bytes;
  }

  double finish(const Timeline& timeline) override {
    if (replaces_collective_) {
      const auto bytes = static_cast<double>(copied_bytes_ * routes_.size());
      return bytes / total_length_us(timeline.bursts) / 1000;
    }
    const Interval work{0, timeline.end_us()};
    double copies = 0;
    for (const Interval& copy : timeline.bursts) {
      if (copy.length_us() > 0) copies += copy.shared_with(work) / copy.length_us();
    }
    return copies * static_cast<double>(bytes_) / work.length_us() / 1000;
  }

 private:
  struct Route {
    cudaMemcpyKind kind;
    PinnedMemory host;
    std::unique_ptr<Buffer> device;
  };

  CudaBackend& backend_;
  std::vector<Route> routes_;
  Bytes bytes_ = 0;  // of the largest burst
  Bytes copied_bytes_ = 0;
  bool replaces_collective_ = false;
};

constexpr double kBytesPerMicrosecond = 50'000;
constexpr double kUnlimitedRate = 1e6;

class SmLoad final : public Load {
 public:
  SmLoad(CudaBackend& backend, const LoadSpec& spec)
      : backend_(backend), spec_(spec), sms_(static_cast<unsigned>(spec.count)) {
    if (spec.count > backend.properties().multiProcessorCount) {
      throw Unsupported(fmt::format("{} asks for more than this GPU's {} SMs", format_load(spec),
                                    backend.properties().multiProcessorCount));
    }
    if (spec.kind == LoadKind::memory) allocate_tiles();
    OVERLAP_CHECK(cudaFuncSetAttribute, occupier_kernel(),
                  cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(shared_bytes()));
    const Burst trial{Stream::side, 256 * kMiB};
    prepare({trial});
    launch(trial);
    OVERLAP_CHECK(cudaStreamSynchronize, backend.stream(Stream::side));
    proven_sms_ = sms_held_together(read_holds());
    if (proven_sms_.size() != sms_) {
      throw Unsupported(
          fmt::format("{} could hold only {} distinct SMs at once; is the GPU shared?",
                      format_load(spec), proven_sms_.size()));
    }
  }

  int streams() const override { return 1; }

  void prepare(const std::vector<Burst>& bursts) final {
    const Bytes needed = bursts.size() * sms_ * sizeof(SmHold);
    if (!holds_ || holds_->size() < needed) holds_ = backend_.allocate(needed);
    replaces_collective_ = bursts.front().length_us > 0;
    launched_blocks_ = 0;
  }

  // A block takes all the shared memory that one may have, so no second block fits beside it: from
  // sm_80 every block needs 1 KiB of it. On Turing it is the 1,024 threads that fill the SM.
  void launch(const Burst& burst) final {
    const double length_us = replaces_collective_
                                 ? burst.length_us
                                 : static_cast<double>(burst.bytes) / kBytesPerMicrosecond;
    arguments_.duration_ns = static_cast<std::uint64_t>(std::ceil(1000 * length_us));
    arguments_.holds = reinterpret_cast<SmHold*>(holds_->data()) + launched_blocks_;
    // Far enough that a short burst does not find the last one's tiles in L2.
    arguments_.first_tile += arguments_.tiles * 3 / 8 + 1;
    void* pointers[] = {&arguments_};
    OVERLAP_CHECK(cudaLaunchKernel, occupier_kernel(), dim3(sms_), dim3(kOccupierThreads), pointers,
                  shared_bytes(), backend_.stream(burst.stream));
    launched_blocks_ += sms_;
  }

  double finish(const Timeline& timeline) override {
    const std::vector<SmHold> holds = read_holds();
    const double sms = replaces_collective_
                           ? mean_sms_held_together(holds, sms_)
                           : mean_sms_held(holds, timeline.load_end_us, timeline.end_us());
    return spec_.kind == LoadKind::memory ? sms * gb_per_s_of_one_sm(holds) : sms;
  }

  std::vector<std::string> notes() const override {
    return {fmt::format("alone, {} held SMs {} at once", format_load(spec_),
                        format_ranges(proven_sms_))};
  }

 private:
  std::size_t shared_bytes() const { return backend_.properties().sharedMemPerBlockOptin; }

  void allocate_tiles() {
    arguments_.tiles = 4 * static_cast<Bytes>(backend_.properties().l2CacheSize) / kTileBytes + 1;
    from_ = backend_.allocate(arguments_.tiles * kTileBytes);
    to_ = backend_.allocate(from_->size());
    from_->poison();
    arguments_.from = from_->data();
    arguments_.to = to_->data();
    arguments_.bytes_per_ns =
        static_cast<float>((spec_.gb_per_s > 0 ? spec_.gb_per_s : kUnlimitedRate) / sms_);
  }

  std::vector<SmHold> read_holds() const {
    std::vector<SmHold> holds(launched_blocks_);
    holds_->read(0, std::as_writable_bytes(std::span(holds)));
    return holds;
  }

  CudaBackend& backend_;
  LoadSpec spec_;
  unsigned sms_;
  std::unique_ptr<Buffer> holds_, from_, to_;
  OccupierArguments arguments_{};
  bool replaces_collective_ = false;
  std::size_t launched_blocks_ = 0;
  std::vector<int> proven_sms_;
};

}  // namespace

std::unique_ptr<Load> make_pcie_load(CudaBackend& backend, Direction direction) {
  return std::make_unique<PcieLoad>(backend, direction);
}

std::unique_ptr<Load> make_sm_load(CudaBackend& backend, const LoadSpec& spec) {
  return std::make_unique<SmLoad>(backend, spec);
}

}  // namespace overlap
