#include "kernels/common/host/on_host.hpp"
#include "kernels/gemm/reference.hpp"

namespace overlap {
namespace {

class OneDnnGemm final : public Gemm, public HostWorkload {
 public:
  OneDnnGemm(OnHost& on, const GemmSpec& spec)
      : Gemm(on.backend, spec), stream_(on.backend.stream(Stream::compute)) {
    if (spec.precision.is_fp8()) throw Unsupported("an fp8 GEMM needs a GPU");
    const auto matrix = [&](std::int64_t rows, std::int64_t columns) {
      return dnnl::memory::desc({rows, columns}, onednn_type(spec.precision.type),
                                dnnl::memory::format_tag::ab);
    };
    const auto a = matrix(spec.m, spec.k);
    const auto b = matrix(spec.k, spec.n);
    const auto c = matrix(spec.m, spec.n);
#if DNNL_VERSION_MAJOR >= 3
    call_.use(dnnl::matmul::primitive_desc(call_.engine(), a, b, c));
#else
    call_.use(dnnl::matmul::primitive_desc(dnnl::matmul::desc(a, b, c), call_.engine()));
#endif
    call_.bind(DNNL_ARG_SRC, a, *a_);
    call_.bind(DNNL_ARG_WEIGHTS, b, *b_);
    call_.bind(DNNL_ARG_DST, c, *c_);
    call_.run();
  }

  void call() override { call_.run(); }
  void launch() override {
    stream_.enqueue([this] { call(); });
  }
  std::vector<std::string> notes() const override {
    return call_.notes().empty() ? spec_.precision.notes(false) : call_.notes();
  }

 private:
  HostStream& stream_;
  OneDnnCall call_;
};

const HostMaker kOneDnnGemm(maker<OnHost, GemmSpec, OneDnnGemm>());

}  // namespace
}  // namespace overlap
