#include "harness/backend/joined_workload.hpp"

namespace overlap {
namespace {

class JoinedWorkload final : public Workload {
 public:
  JoinedWorkload(const Kernels& kernels, const ComputeSpec& spec, const KernelOptions& options) {
    for (const ComputeSpec& each : kernels_in(spec))
      parts_.push_back(kernels.make_workload(each, options));
  }

  void launch() override {
    for (const auto& part : parts_) part->launch();
  }
  void poison_outputs() override {
    for (const auto& part : parts_) part->poison_outputs();
  }
  std::string find_error() const override {
    for (const auto& part : parts_) {
      if (std::string error = part->find_error(); !error.empty()) return error;
    }
    return "";
  }
  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    for (const auto& part : parts_) add_new_notes(part->notes(), notes);
    return notes;
  }

 private:
  std::vector<std::unique_ptr<Workload>> parts_;
};

}  // namespace

std::unique_ptr<Workload> make_call(const Kernels& kernels, const ComputeSpec& spec,
                                    const KernelOptions& options) {
  if (spec.joined.empty()) return kernels.make_workload(spec, options);
  return std::make_unique<JoinedWorkload>(kernels, spec, options);
}

}  // namespace overlap
