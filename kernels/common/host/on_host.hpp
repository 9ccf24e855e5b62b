#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "harness/backend/host/host_backend.hpp"
#include "harness/backend/workload.hpp"
#include "kernels/common/reference.hpp"

namespace overlap {

/// A oneDNN kernel. Its launch() enqueues call().
class HostWorkload {
 public:
  virtual ~HostWorkload() = default;
  /// The library's call itself, on this thread.
  virtual void call() = 0;
};

/// What the host's kernels share. They are made on the compute stream's thread.
struct OnHost {
  HostBackend& backend;
  ElementLauncher launch;
  UserCode code;
};

using HostMaker = Registered<Maker<OnHost>>;

inline dnnl::memory::data_type onednn_type(DataType type) {
  using enum dnnl::memory::data_type;
  if (type == DataType::fp32) return f32;
  return type == DataType::fp16 ? f16 : bf16;
}

/// A primitive bound to its arguments.
class OneDnnCall {
 public:
  const dnnl::engine& engine() const { return engine_; }

  void bind(int argument, const dnnl::memory::desc& layout, const Buffer& buffer) {
    arguments_[argument] = dnnl::memory(layout, engine_, buffer.data());
  }
  void unbind(int argument) { arguments_.erase(argument); }
  void use(const dnnl::primitive_desc_base& description) {
    primitive_ = dnnl::primitive(description.get());
    implementation_ = description.impl_info_str();
  }
  void run() {
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }

  std::vector<std::string> notes() const {
    if (!implementation_.starts_with("ref") && implementation_.find("_ref") == std::string::npos) {
      return {};
    }
    return {"oneDNN has only its slow reference code for this kernel on this CPU"};
  }

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive primitive_;
  std::unordered_map<int, dnnl::memory> arguments_;
  std::string implementation_;
};

}  // namespace overlap
