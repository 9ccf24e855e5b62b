#include "kernels/cuda/sm_load.hpp"

#include <fmt/format.h>

#include "kernels/cuda/occupier_kernel.hpp"

namespace overlap {
namespace {

constexpr Bytes kBytesPerNanosecond = 50;

class SmLoad final : public Load {
 public:
  SmLoad(CudaBackend& backend, int sms) : backend_(backend), sms_(static_cast<unsigned>(sms)) {
    if (sms > backend.properties().multiProcessorCount) {
      throw Unsupported(fmt::format("sm:{} asks for more than this GPU's {} SMs", sms,
                                    backend.properties().multiProcessorCount));
    }
    OVERLAP_CHECK(cudaFuncSetAttribute, occupier_kernel(),
                  cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(shared_bytes()));
    prepare(1, 256 * kMiB);
    launch(0);
    OVERLAP_CHECK(cudaStreamSynchronize, backend.stream(Lane::load));
    proven_sms_ = sms_held_together(read_holds());
    if (proven_sms_.size() != sms_) {
      throw Unsupported(
          fmt::format("sm:{} could hold only {} distinct SMs at once; is the GPU shared?", sms,
                      proven_sms_.size()));
    }
  }

  int lanes() const override { return 1; }

  void prepare(int pulses, Bytes pulse_bytes) final {
    const Bytes needed = static_cast<Bytes>(pulses) * sms_ * sizeof(SmHold);
    if (!holds_ || holds_->size() < needed) holds_ = backend_.allocate(needed);
    duration_ns_ = pulse_bytes / kBytesPerNanosecond;
    launched_blocks_ = 0;
  }

  // A block takes all the shared memory that one may have, so no second block fits beside it: from
  // sm_80 every block needs 1 KiB of it. On Turing it is the 1,024 threads that fill the SM.
  void launch(int /*lane*/) final {
    OccupierArguments arguments{reinterpret_cast<SmHold*>(holds_->data()) + launched_blocks_,
                                duration_ns_};
    void* pointers[] = {&arguments};
    OVERLAP_CHECK(cudaLaunchKernel, occupier_kernel(), dim3(sms_), dim3(1024), pointers,
                  shared_bytes(), backend_.stream(Lane::load));
    launched_blocks_ += sms_;
  }

  double finish(const Timeline& timeline) override {
    return mean_sms_held(read_holds(), timeline.load_end_us, timeline.end_us());
  }

  std::vector<std::string> notes() const override {
    return {fmt::format("alone, sm:{} held SMs {} at once", sms_, format_ranges(proven_sms_))};
  }

 private:
  std::size_t shared_bytes() const { return backend_.properties().sharedMemPerBlockOptin; }

  std::vector<SmHold> read_holds() const {
    std::vector<SmHold> holds(launched_blocks_);
    holds_->read(0, std::as_writable_bytes(std::span(holds)));
    return holds;
  }

  CudaBackend& backend_;
  unsigned sms_;
  std::unique_ptr<Buffer> holds_;
  std::uint64_t duration_ns_ = 0;
  std::size_t launched_blocks_ = 0;
  std::vector<int> proven_sms_;
};

}  // namespace

std::unique_ptr<Load> make_sm_load(CudaBackend& backend, int sms) {
  return std::make_unique<SmLoad>(backend, sms);
}

}  // namespace overlap
