#include "bench/explain/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace overlap {
namespace {

std::string call_of(const Layer& layer) {
  std::vector<std::string> kernels;
  for (const ComputeSpec& kernel : layer.compute) kernels.push_back(kernel.text);
  return join(kernels, "+");
}

}  // namespace

void add_layers(const Model& model, Sweep& sweep) {
  constexpr Bytes kDdpBucket = 25 * kMiB;
  if (const auto compute = sweep.axes.find("compute"); compute != sweep.axes.end())
    throw InputError(compute->second.origin +
                     ": the model gives the kernels, so leave out one of the two");
  std::vector<std::string> calls;
  for (const Layer& layer : model) {
    if (!layer.compute.empty()) add_new_notes({call_of(layer)}, calls);
  }
  if (calls.empty()) {
    throw InputError(
        "explain needs the model's kernels, and it has only times: fill its compute column, as "
        "overlap-bench-export-model does without --measure");
  }
  sweep.axes.emplace("compute", Entry{calls, "--model"});
  if (sweep.axes.contains("minbytes") || sweep.axes.contains("maxbytes")) return;
  const Bytes size = std::clamp(std::bit_ceil(gradient_bytes(model)), kKiB, kDdpBucket);
  sweep.axes.try_emplace("size", Entry{{format_bytes(size)}, "--size"});
}

std::string worst_layer_note(const Model& model, const ComputeSpec& call, double lost_us) {
  std::vector<std::string> names;
  for (const Layer& layer : model) {
    if (!layer.compute.empty() && parse_compute(call_of(layer)) == call)
      names.push_back(layer.name);
  }
  const std::string alike = names.size() > 1 ? fmt::format(", like {} with the same kernels",
                                                           counted(names.size() - 1, "other"))
                                             : "";
  return fmt::format(
      "Of the model's layers, {} lost the most time in a first look{}: {} each time that it "
      "overlaps the collective.",
      names.at(0), alike, format_time(lost_us));
}

}  // namespace overlap
