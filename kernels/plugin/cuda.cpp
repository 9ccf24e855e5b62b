#include "kernels/common/cuda/on_cuda.hpp"
#include "kernels/common/cuda/stream_probe.hpp"
#include "kernels/plugin/reference.hpp"

namespace overlap {
namespace {

/// Tearing down can wait for the device, like releasing any handle.
void tear_down(Plugin* plugin) { delete plugin; }

class CudaPlugin final : public Workload {
 public:
  template <typename Spec>
  CudaPlugin(OnCuda& on, const Spec& spec)
      : plugin_(new Plugin(FoundPlugin(on.code, spec),
                           {.rank = on.code.rank,
                            .ranks = on.code.ranks,
                            .device = on.backend.ordinal(),
                            .threads = 1,
                            .stream = on.backend.stream(Stream::compute)},
                           fail_device)) {
    OVERLAP_CHECK(cudaDeviceSynchronize);  // it may have filled its tensors on any stream
    run_once();
    // Before capturing, since a graph would leave out whatever went to another stream.
    const StreamUse use = probe_stream_use(on.backend, [this] { launch(); });
    if (!use.fault.empty()) fail_device(plugin_->text() + " cannot be timed: " + use.fault);
    if (!use.doubt.empty()) plugin_->add_note(use.doubt);
    plugin_->capture();
    run_once();
    plugin_->find_error();  // for its note
  }

  void launch() final { plugin_->launch(); }
  void poison_outputs() override {}
  std::string find_error() const override { return plugin_->find_error(); }
  std::vector<std::string> notes() const override { return plugin_->notes(); }

 private:
  void run_once() {
    launch();
    OVERLAP_CHECK(cudaDeviceSynchronize);
  }

  Owned<Plugin*, tear_down> plugin_;
};

const CudaMaker kCudaPlugin(maker<OnCuda, PluginSpec, CudaPlugin>());
const CudaMaker kCudaPython(maker<OnCuda, PythonSpec, CudaPlugin>());

}  // namespace
}  // namespace overlap
