#include "kernels/loads/cuda/pcie_load.hpp"

namespace overlap::inline kernels {
namespace {

class PcieLoad final : public Load {
 public:
  PcieLoad(CudaBackend& backend, Direction direction) : backend_(backend) {
    if (direction != Direction::d2h) routes_.push_back({cudaMemcpyHostToDevice, {}, {}});
    if (direction != Direction::h2d) routes_.push_back({cudaMemcpyDeviceToHost, {}, {}});
  }

  int lanes() const override { return static_cast<int>(routes_.size()); }

  void prepare(const PulseTrain& train) override {
    bytes_ = train.bytes;
    stands_in_ = train.length_us > 0;
    for (Route& route : routes_) {
      if (route.device && route.device->size() >= bytes_) continue;
      route.host = allocate_pinned(bytes_);
      route.device = backend_.allocate(bytes_);
      route.device->poison();
    }
  }

  void launch(int lane) override {
    const Route& route = routes_[static_cast<std::size_t>(lane)];
    void* from = route.host.get();
    void* to = route.device->data();
    if (route.kind == cudaMemcpyDeviceToHost) std::swap(from, to);
    OVERLAP_CHECK(cudaMemcpyAsync, to, from, bytes_, route.kind,
                  backend_.stream(lane == 0 ? Lane::side : Lane::second_side));
  }

  double finish(const Timeline& timeline) override {
    if (stands_in_) {
      const auto bytes = static_cast<double>(bytes_ * timeline.pulses.size() * routes_.size());
      return bytes / total_length_us(timeline.pulses) / 1000;
    }
    const Interval work{0, timeline.end_us()};
    double copies = 0;
    for (const Interval& copy : timeline.pulses) {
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
  Bytes bytes_ = 0;
  bool stands_in_ = false;
};

}  // namespace

std::unique_ptr<Load> make_pcie_load(CudaBackend& backend, Direction direction) {
  return std::make_unique<PcieLoad>(backend, direction);
}

}  // namespace overlap::inline kernels
