#include "bench/session/step_model.hpp"

#include <algorithm>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/job_source.hpp"
#include "harness/config/model_file.hpp"

namespace overlap {
namespace {

/// The axes that describe the job hold for every sweep, and the first to give one says it.
Entries job_in(const std::vector<Sweep>& sweeps) {
  Entries job;
  for (const Sweep& sweep : sweeps) {
    for (const auto& [name, entry] : sweep.axes) {
      if (find_axis(name)->role != AxisRole::work) continue;
      if (job.emplace(name, entry).first->second.values != entry.values && name == "ds-config")
        throw InputError(entry.origin + ": all sweeps must name the same file");
    }
  }
  if (sweeps.front().axes.contains("policy")) job["policy"] = sweeps.front().axes.at("policy");
  return job;
}

}  // namespace

void read_model_and_types(std::vector<Sweep>& sweeps, Plan& plan) {
  const std::string& file = plan.settings.model;
  const Entries typed = job_in(sweeps);
  Entries job = typed;
  plan.model = read_job(plan.settings, job, plan.notes);
  const DataType stated = gradient_type(plan.model);
  const Framework& framework = named_framework(job);
  if (!job.contains("dtype") && stated == DataType::bf16 && framework.widens_bf16) {
    std::vector<std::string> said_already;
    plan.model = read_model(file, DataType::fp32, said_already);
    if (framework.gathers != Gathers::none)
      job.emplace("param-dtype", Entry{{name_of(stated)}, file});
    plan.notes.emplace_back(
        "The model's bf16 gradients are reduced in fp32, as its framework does by default. If your "
        "job reduces them in bf16, give --dtype bf16.");
  } else if (stated != DataType::fp32) {
    job.emplace("dtype", Entry{{name_of(stated)}, file});
  }
  for (Sweep& sweep : sweeps) {
    for (const auto& [name, entry] : job) {
      if (name == "ds-config") sweep.axes[name] = entry;  // its settings, in place of its path
      if (!typed.contains(name) || (name == "dtype" && stated != DataType::fp32))
        sweep.axes.emplace(name, entry);
    }
  }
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
