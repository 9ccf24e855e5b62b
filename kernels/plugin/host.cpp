#include <exception>
#include "kernels/common/host/on_host.hpp"
#include "kernels/plugin/reference.hpp"

namespace overlap {
namespace {

[[noreturn]] void fail_on_host(const std::string& message) { throw RunError(message); }

/// Like every kernel of the host, it is made on the compute stream's thread.
class HostPlugin final : public Workload {
 public:
  template <typename Spec>
  HostPlugin(OnHost& on, const Spec& spec)
      : stream_(on.backend.stream(Stream::compute)),
        plugin_(std::make_unique<Plugin>(FoundPlugin(on.code, spec),
                                         overlap_bench_kernel{.rank = on.code.rank,
                                                              .ranks = on.code.ranks,
                                                              .device = -1,
                                                              .threads = on.backend.cores()},
                                         fail_on_host)) {
    plugin_->launch();
    plugin_->find_error();  // for its note
  }
  HostPlugin(const HostPlugin&) = delete;
  HostPlugin& operator=(const HostPlugin&) = delete;
  ~HostPlugin() override {
    stream_.enqueue([plugin = plugin_.release()] { delete plugin; });
    // After a failure, the stream may be waiting for ever.
    if (std::uncaught_exceptions() == 0) stream_.drain();
  }

  void launch() override {
    stream_.enqueue([plugin = plugin_.get()] { plugin->launch(); });
  }
  void poison_outputs() override {}
  std::string find_error() const override {
    std::string error;
    stream_.run([&] { error = plugin_->find_error(); });
    return error;
  }
  std::vector<std::string> notes() const override { return plugin_->notes(); }

 private:
  HostStream& stream_;
  std::unique_ptr<Plugin> plugin_;
};

const HostMaker kHostPlugin(maker<OnHost, PluginSpec, HostPlugin>());
const HostMaker kHostPython(maker<OnHost, PythonSpec, HostPlugin>());

}  // namespace
}  // namespace overlap
