#include "kernels/common/host/on_host.hpp"
#include "kernels/convolution/reference.hpp"

namespace overlap {
namespace {

using Forward = dnnl::convolution_forward;
using ToData = dnnl::convolution_backward_data;
using ToWeights = dnnl::convolution_backward_weights;
using Tag = dnnl::memory::format_tag;

/// oneDNN's fast code needs filters in a layout of its own, so they are reordered outside timing.
class OneDnnConvolution final : public Convolution, public HostWorkload {
 public:
  OneDnnConvolution(OnHost& on, const ConvSpec& spec)
      : Convolution(on.backend, spec), stream_(on.backend.stream(Stream::compute)) {
    const Tag tag = spec.layout == Layout::nhwc ? Tag::nhwc : Tag::nchw;
    const auto type = onednn_type(spec.precision.type);
    const dnnl::memory::desc x({spec.n, spec.c, spec.h, spec.w}, type, tag);
    const dnnl::memory::desc y({spec.n, spec.k, spec.out_h(), spec.out_w()}, type, tag);
    const dnnl::memory::desc plain({spec.k, spec.c, spec.r, spec.s}, type, tag);
    const dnnl::memory::desc any({spec.k, spec.c, spec.r, spec.s}, type, Tag::any);
    const dnnl::memory::dims strides = {spec.stride, spec.stride};
    const dnnl::memory::dims pads = {spec.r / 2, spec.s / 2};
    const dnnl::engine& engine = to_data_.engine();
    constexpr auto kDirect = dnnl::algorithm::convolution_direct;
    constexpr auto kTraining = dnnl::prop_kind::forward_training;
#if DNNL_VERSION_MAJOR >= 3
    const Forward::primitive_desc hint(engine, kTraining, kDirect, x, any, y, strides, pads, pads);
    const ToData::primitive_desc data(engine, kDirect, x, any, y, strides, pads, pads, hint);
    const ToWeights::primitive_desc weights(to_weights_.engine(), kDirect, x, any, y, strides, pads,
                                            pads, hint);
#else
    const Forward::primitive_desc hint({kTraining, kDirect, x, any, y, strides, pads, pads},
                                       engine);
    const ToData::primitive_desc data({kDirect, x, any, y, strides, pads, pads}, engine, hint);
    const ToWeights::primitive_desc weights({kDirect, x, any, y, strides, pads, pads},
                                            to_weights_.engine(), hint);
#endif
    own_w_ = on.backend.allocate(data.weights_desc().get_size());
    own_dw_ = on.backend.allocate(weights.diff_weights_desc().get_size());
    OneDnnCall import_w;
    prepare_reorder(import_w, plain, *w_, data.weights_desc(), *own_w_);
    import_w.run();
    prepare_reorder(export_dw_, weights.diff_weights_desc(), *own_dw_, plain, *dw_);

    to_data_.use(data);
    to_data_.bind(DNNL_ARG_DIFF_DST, y, *dy_);
    to_data_.bind(DNNL_ARG_WEIGHTS, data.weights_desc(), *own_w_);
    to_data_.bind(DNNL_ARG_DIFF_SRC, x, *dx_);
    to_weights_.use(weights);
    to_weights_.bind(DNNL_ARG_DIFF_DST, y, *dy_);
    to_weights_.bind(DNNL_ARG_SRC, x, *x_);
    to_weights_.bind(DNNL_ARG_DIFF_WEIGHTS, weights.diff_weights_desc(), *own_dw_);
    call();
  }

  void call() final {
    to_data_.run();
    to_weights_.run();
  }
  void launch() override {
    stream_.enqueue([this] { call(); });
  }
  void poison_outputs() override {
    Convolution::poison_outputs();
    own_dw_->poison();
  }
  std::string find_error() const override {
    stream_.run([this] { export_dw_.run(); });
    return Convolution::find_error();
  }
  std::vector<std::string> notes() const override {
    for (const OneDnnCall* const call : {&to_data_, &to_weights_}) {
      if (!call->notes().empty()) return call->notes();
    }
    return spec_.precision.notes(false);
  }

 private:
  static void prepare_reorder(OneDnnCall& call, const dnnl::memory::desc& from_layout,
                              const Buffer& from, const dnnl::memory::desc& to_layout,
                              const Buffer& to) {
    call.use(dnnl::reorder::primitive_desc(call.engine(), from_layout, call.engine(), to_layout));
    call.bind(DNNL_ARG_FROM, from_layout, from);
    call.bind(DNNL_ARG_TO, to_layout, to);
  }

  HostStream& stream_;
  std::unique_ptr<Buffer> own_w_, own_dw_;
  OneDnnCall to_data_, to_weights_;
  mutable OneDnnCall export_dw_;
};

const HostMaker kOneDnnConvolution(maker<OnHost, ConvSpec, OneDnnConvolution>());

}  // namespace
}  // namespace overlap
