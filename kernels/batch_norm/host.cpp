#include "kernels/batch_norm/reference.hpp"
#include "kernels/common/host/on_host.hpp"

namespace overlap {
namespace {

using Forward = dnnl::batch_normalization_forward;
using Backward = dnnl::batch_normalization_backward;
using Tag = dnnl::memory::format_tag;

class OneDnnBatchNorm final : public BatchNorm, public HostWorkload {
 public:
  OneDnnBatchNorm(OnHost& on, const BatchNormSpec& spec)
      : BatchNorm(on.backend, spec), stream_(on.backend.stream(Stream::compute)) {
    const dnnl::memory::desc data({spec.n, spec.c, spec.h, spec.w}, onednn_type(spec.type),
                                  spec.layout == Layout::nhwc ? Tag::nhwc : Tag::nchw);
    const dnnl::memory::desc channels({spec.c}, dnnl::memory::data_type::f32, Tag::a);
    auto flags = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
    if (spec.relu) flags |= dnnl::normalization_flags::fuse_norm_relu;
    constexpr auto kEps = static_cast<float>(kEpsilon);
    using enum dnnl::prop_kind;
#if DNNL_VERSION_MAJOR >= 3
    const Forward::primitive_desc first(call_.engine(), forward_training, data, data, kEps, flags);
    const Backward::primitive_desc second(call_.engine(), backward, data, data, data, kEps, flags,
                                          first);
#else
    const Forward::primitive_desc first({forward_training, data, kEps, flags}, call_.engine());
    const Backward::primitive_desc second({backward, data, data, kEps, flags}, call_.engine(),
                                          first);
#endif
    // Each pass ignores the arguments that are only the other's.
    call_.bind(DNNL_ARG_SRC, data, *x_);
    call_.bind(DNNL_ARG_DST, data, *y_);
    call_.bind(DNNL_ARG_DIFF_DST, data, *dy_);
    call_.bind(DNNL_ARG_DIFF_SRC, data, *dx_);
    call_.bind(DNNL_ARG_SCALE, channels, *scale_);
    call_.bind(DNNL_ARG_SHIFT, channels, *bias_);
    call_.bind(DNNL_ARG_DIFF_SCALE, channels, *dscale_);
    call_.bind(DNNL_ARG_DIFF_SHIFT, channels, *dbias_);
    call_.bind(DNNL_ARG_MEAN, channels, *saved_mean_);
    call_.bind(DNNL_ARG_VARIANCE, channels, *saved_spread_);
    if (spec.relu) {
      relu_mask_ = on.backend.allocate(first.workspace_desc().get_size());
      call_.bind(DNNL_ARG_WORKSPACE, first.workspace_desc(), *relu_mask_);
    }
    call_.use(first);
    call_.run();
    // oneDNN 2 requires the shift in backward, and 3.2 refuses it.
    if (DNNL_VERSION_MAJOR >= 3) call_.unbind(DNNL_ARG_SHIFT);
    call_.use(second);
    call_.run();
  }

  void call() override { call_.run(); }
  void launch() override {
    stream_.enqueue([this] { call(); });
  }
  std::vector<std::string> notes() const override { return call_.notes(); }

 private:
  HostStream& stream_;
  std::unique_ptr<Buffer> relu_mask_;
  OneDnnCall call_;
};

const HostMaker kOneDnnBatchNorm(maker<OnHost, BatchNormSpec, OneDnnBatchNorm>());

}  // namespace
}  // namespace overlap
