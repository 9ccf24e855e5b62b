#include "harness/plan/json.hpp"

#include <nlohmann/json.hpp>

#include "harness/cases/axes.hpp"
#include "harness/plan/wire.hpp"

// nlohmann's own macro covers its unordered type only before version 3.12.
#define OVERLAP_JSON_FIELDS(Type, ...)                                            \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))      \
  }                                                                               \
  void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) { /*NOLINT*/ \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))    \
  }

template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(overlap::Json& json, const std::optional<Value>& value) {
    json = value ? overlap::Json(*value) : overlap::Json();
  }
  static void from_json(const overlap::Json& json, std::optional<Value>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
  }
};

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup
namespace overlap {
OVERLAP_JSON_FIELDS(Screen, columns, verbose)
OVERLAP_JSON_FIELDS(Split, role, tokens, width, is_expert)
}  // namespace overlap
// NOLINTEND(misc-use-internal-linkage)

namespace overlap {

void to_json(Json& json, const Layer& value) {
  const auto texts = [](const std::vector<ComputeSpec>& kernels) {
    std::vector<std::string> all;
    for (const ComputeSpec& spec : kernels) all.push_back(spec.text);
    return all;
  };
  json = {
      {"name", value.name}, {"grad_bytes", value.grad_bytes}, {"compute", texts(value.compute)}};
  if (applies(value.time_us)) json["time_us"] = value.time_us;
  if (applies(value.forward_us)) json["forward_us"] = value.forward_us;
  if (applies(value.kernels_us)) json["kernels_us"] = value.kernels_us;
  if (value.dtype) json["dtype"] = *value.dtype;
  if (value.stored_dtype) json["stored_dtype"] = *value.stored_dtype;
  if (!value.shape.empty()) json["shape"] = value.shape;
  if (!value.unit.empty()) json["unit"] = value.unit;
  if (applies(value.position)) json["position"] = value.position;
  if (!value.forward_compute.empty()) json["forward_compute"] = texts(value.forward_compute);
  if (applies(value.activation_bytes)) json["activation_bytes"] = value.activation_bytes;
  if (!value.trainer_unit.empty()) json["trainer_unit"] = value.trainer_unit;
  if (!value.forward_modules.empty()) json["forward_modules"] = value.forward_modules;
  if (!value.backward_modules.empty()) json["backward_modules"] = value.backward_modules;
  if (value.split != Split{}) json["split"] = value.split;
}

void from_json(const Json& json, Layer& value) {
  value = {json.at("name"),
           json.at("grad_bytes"),
           {},
           json.value("time_us", kNone),
           json.value("forward_us", kNone),
           json.value("kernels_us", kNone),
           json.value("dtype", std::optional<DataType>()),
           json.value("stored_dtype", std::optional<DataType>()),
           json.value("shape", ""),
           json.value("unit", ""),
           json.value("position", kNone),
           {},
           json.value("activation_bytes", kNone),
           json.value("trainer_unit", ""),
           json.value("forward_modules", ""),
           json.value("backward_modules", ""),
           json.value("split", Split{})};
  for (const Json& spec : json.value("forward_compute", Json::array()))
    value.forward_compute.push_back(parse_compute(spec.get<std::string>()));
  for (const Json& spec : json.at("compute"))
    value.compute.push_back(parse_compute(spec.get<std::string>()));
}

void to_json(Json& json, const Case& value) { json = axis_values(value); }

void from_json(const Json& json, Case& value) { value = case_from(json.get<AxisValues>()); }

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup
OVERLAP_JSON_FIELDS(Method, rounds, precision, budget_s, check, seed, observe, exhaustive, launches,
                    optimizer_bytes)
OVERLAP_JSON_FIELDS(Settings, backend, ranks, output, format, timeout_s, timeline, model,
                    checkpointing, python, fit_link_us, max_memory, method)
OVERLAP_JSON_FIELDS(Plan, open_axes, command, command_line, settings, resume, live_progress,
                    report_path, roll_path, cases, notes, model, env, replaced_env, launch_number,
                    restarts, pilot_calls, screen, kernel_files)
OVERLAP_JSON_FIELDS(DeviceInfo, name, bus_id, compute_capability, sms, numa_node, other_processes,
                    visible, peers, reachable_gpus, has_nvlink)
OVERLAP_JSON_FIELDS(CpuInfo, model, cpus, cores, numa_nodes, quota_cpus)
OVERLAP_JSON_FIELDS(RankInfo, rank, host, cpu, device, versions, environment, nccl_conf)
// NOLINTEND(misc-use-internal-linkage)

std::string to_wire(const Plan& plan) { return json_text(plan); }
Plan plan_from_wire(const std::string& text) { return Json::parse(text).get<Plan>(); }

std::string to_wire(const RankInfo& rank) { return json_text(rank); }
RankInfo rank_from_wire(const std::string& text) { return Json::parse(text).get<RankInfo>(); }

}  // namespace overlap
