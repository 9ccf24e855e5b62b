#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "harness/base/registry.hpp"
#include "harness/base/text.hpp"
#include "harness/base/units.hpp"

namespace overlap {

/// The parts of a kernel's text between its colons, with its name first.
using KernelFields = std::vector<std::string>;

struct KernelType;

inline constexpr std::size_t kMostJoinedKernels = 256;

/// One kernel with its shape, or several that make one call. The default is `none`.
struct ComputeSpec {
  const KernelType* type = nullptr;  // of the first
  std::string text = "none";         // in its one normal spelling
  Bytes footprint = 0;    // of the tensors that one call reads and writes; 0 for a user's own
  double flops = 0;       // of one call, for a kernel that arithmetic bounds rather than memory
  std::string file = {};  // of a user's own, as it was typed
  std::vector<std::string> joined = {};  // the text of each, where there are several

  bool operator==(const ComputeSpec& other) const { return text == other.text; }
};

/// The kernel's own setting, beside its shape.
enum class KernelKnob { none, sm_carveout, bn_mode };

enum class KernelSource { built_in, library, python };

/// What the engine knows of a folder of kernels/.
struct KernelType {
  std::string_view name;
  int place;                 // in the help
  std::string_view form;     // what follows the name, with any optional last field in brackets
  std::string_view example;  // the same
  KernelKnob knob;
  KernelSource source;
  ComputeSpec (*read)(const KernelFields&);
};

template <typename Spec>
std::string text_of(const Spec& spec) {
  return std::string(Spec::kName) + ":" + spec.format();
}

/// From a kernel's own description of its shape, which must have every member used here but flops
/// and file.
template <typename Spec>
constexpr KernelType kernel_type(int place, KernelKnob knob = KernelKnob::none,
                                 KernelSource source = KernelSource::built_in) noexcept {
  const auto read = [](const KernelFields& fields) {
    const Spec spec = Spec::parse(fields);
    ComputeSpec parsed{Registered<KernelType>::find(Spec::kName), text_of(spec), spec.footprint()};
    if constexpr (requires { spec.flops(); }) parsed.flops = spec.flops();
    if constexpr (requires { spec.file; }) parsed.file = spec.file;
    return parsed;
  };
  return {Spec::kName, place, Spec::kForm, Spec::kExample, knob, source, read};
}

/// One kernel, or several joined by '+'. It opens no file: results are read on other machines.
ComputeSpec parse_compute(std::string_view text);

/// Each one alone, in the order in which they run.
std::vector<ComputeSpec> kernels_in(const ComputeSpec& spec);

/// Whether any of them has it.
bool has_knob(const ComputeSpec& spec, KernelKnob knob);
bool has_source(const ComputeSpec& spec, KernelSource source);

/// "gemm:MxNxK:DTYPE" and the others.
std::vector<std::string> kernel_forms();

}  // namespace overlap
