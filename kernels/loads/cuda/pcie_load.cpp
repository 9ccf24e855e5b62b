#include "kernels/loads/cuda/pcie_load.hpp"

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

}  // namespace

std::unique_ptr<Load> make_pcie_load(CudaBackend& backend, Direction direction) {
  return std::make_unique<PcieLoad>(backend, direction);
}

}  // namespace overlap
