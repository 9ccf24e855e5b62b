#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "harness/base/registry.hpp"
#include "harness/base/text.hpp"
#include "harness/base/units.hpp"

namespace overlap::inline model {

/// The parts of a kernel's text between its colons, with its name first.
using KernelFields = std::vector<std::string>;

struct KernelType;

/// One kernel with its shape. The default is `none`.
struct ComputeSpec {
  const KernelType* type = nullptr;
  std::string text = "none";  // in its one normal spelling
  Bytes footprint = 0;        // of the tensors that one call reads and writes
  double flops = 0;           // of one call, for a kernel that arithmetic bounds rather than memory

  bool operator==(const ComputeSpec& other) const { return text == other.text; }
};

/// The kernel's own setting, beside its shape.
enum class KernelKnob { none, sm_carveout, bn_mode };

/// What the engine knows of a folder of kernels/.
struct KernelType {
  std::string_view name;
  int place;                 // in the help
  std::string_view form;     // what follows the name, with any optional last field in brackets
  std::string_view example;  // the same
  KernelKnob knob;
  ComputeSpec (*read)(const KernelFields&);
};

template <typename Spec>
std::string text_of(const Spec& spec) {
  return std::string(Spec::kName) + ":" + spec.format();
}

/// From a kernel's own description of its shape, which must have every member used here but flops.
template <typename Spec>
constexpr KernelType kernel_type(int place, KernelKnob knob = KernelKnob::none) noexcept {
  const auto read = [](const KernelFields& fields) {
    const Spec spec = Spec::parse(fields);
    ComputeSpec parsed{Registered<KernelType>::find(Spec::kName), text_of(spec), spec.footprint()};
    if constexpr (requires { spec.flops(); }) parsed.flops = spec.flops();
    return parsed;
  };
  return {Spec::kName, place, Spec::kForm, Spec::kExample, knob, read};
}

ComputeSpec parse_compute(std::string_view text);

inline bool has_knob(const ComputeSpec& spec, KernelKnob knob) {
  return spec.type != nullptr && spec.type->knob == knob;
}

/// "gemm:MxNxK:DTYPE" and the others.
std::vector<std::string> kernel_forms();

}  // namespace overlap::inline model
