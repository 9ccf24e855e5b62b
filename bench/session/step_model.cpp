#include "bench/session/step_model.hpp"

#include <algorithm>

#include "bench/policies/frameworks.hpp"
#include "harness/config/model_file.hpp"
#include "harness/config/sweeps.hpp"

namespace overlap {
namespace {

/// Nothing unless the user chose one.
std::optional<DataType> chosen_dtype(const std::vector<Sweep>& sweeps) {
  for (const Sweep& sweep : sweeps) {
    if (const auto entry = sweep.axes.find("dtype"); entry != sweep.axes.end())
      return product({*entry}).front().dtype;
  }
  return std::nullopt;
}

/// The framework of the first sweep, which is taken as the user's.
const Framework& first_framework(const std::vector<Sweep>& sweeps) {
  const auto entry = sweeps.front().axes.find("policy");
  return framework_of(entry == sweeps.front().axes.end() ? kDefaultPolicy
                                                         : own_framework(product({*entry})));
}

}  // namespace

void read_model_and_types(std::vector<Sweep>& sweeps, Plan& plan) {
  const std::string& file = plan.settings.model;
  const auto assume = [&](const char* axis, DataType type) {
    for (Sweep& sweep : sweeps) sweep.axes.emplace(axis, Entry{{name_of(type)}, file});
  };
  const std::optional<DataType> chosen = chosen_dtype(sweeps);
  plan.model = read_model(file, chosen, plan.notes);
  const DataType stated = gradient_type(plan.model);
  const Framework& framework = first_framework(sweeps);
  if (chosen || stated != DataType::bf16 || !framework.widens_bf16) {
    if (stated != DataType::fp32) assume("dtype", stated);
    return;
  }
  std::vector<std::string> said_already;
  plan.model = read_model(file, DataType::fp32, said_already);
  if (framework.gathers != Gathers::none) assume("param-dtype", stated);
  plan.notes.emplace_back(
      "The model's bf16 gradients are reduced in fp32, as its framework does by default. If your "
      "job reduces them in bf16, give --dtype bf16.");
}

void require_replayable(const Model& model, const std::vector<Case>& cases) {
  const DataType dtype = cases.front().dtype;
  if (std::ranges::none_of(
          model, [](const Layer& layer) { return !layer.compute.empty() || layer.time_us > 0; })) {
    throw InputError(
        "the model has no backward work to overlap with: fill its compute or time_us column");
  }
  for (const Layer& layer : model) {
    if (layer.grad_bytes % element_bytes(dtype) != 0) {
      throw InputError(
          fmt::format("the {} bytes of layer '{}' are not a whole number of {} elements",
                      layer.grad_bytes, layer.name, name_of(dtype)));
    }
  }
  for (const Case& item : cases) {
    if (item.dtype != DataType::fp32 &&
        (item.compress != Compress::none || item.update != Update::none)) {
      throw InputError("compress and update need fp32 gradients");
    }
  }
}

}  // namespace overlap
