#include <nlohmann/json.hpp>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/sharding.hpp"
#include "harness/base/json.hpp"

namespace overlap {
namespace {

std::string torch_type(DataType type) {
  return type == DataType::fp32   ? "torch.float32"
         : type == DataType::fp16 ? "torch.float16"
                                  : "torch.bfloat16";
}

/// A Python expression. JSON's escapes are Python's too.
std::string list_of_names(const std::vector<std::string>& names) {
  const std::string stem = names.front().substr(0, names.front().size() - 1);
  bool are_numbered = true;
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    are_numbered = are_numbered && name == stem + std::to_string(quoted.size());
    quoted.push_back(json_line(name));
  }
  return are_numbered
             ? fmt::format("[{} + str(i) for i in range({})]", json_line(stem), names.size())
             : "[" + join(quoted, ", ") + "]";
}

std::string shared_arguments(const SchemeSpec& policy) {
  return policy.replicas > 1 ? "mesh=mesh, mp_policy=precision" : "mp_policy=precision";
}

Lines mesh_lines(const Choice& choice) {
  return {"from torch.distributed.device_mesh import init_device_mesh",
          R"(mesh = init_device_mesh("cuda" if torch.cuda.is_available() else "cpu",)",
          fmt::format(R"(                        ({}, {}), mesh_dim_names=("replicate", "shard")))",
                      choice.given.replicas, shards_of(choice.given, choice.job))};
}

Lines unit_lines(const SchemeSpec& policy, const std::vector<std::string>& blocks) {
  Lines lines = {
      "names = " + list_of_names(blocks), "blocks = [model.get_submodule(name) for name in names]",
      fmt::format("units = [blocks[i:i + {0}] for i in range(0, len(blocks), {0})]", policy.group),
      "for unit in units:"};
  lines.push_back(fmt::format("    fully_shard(unit, reshard_after_forward={}, {})",
                              policy.reshard == Reshard::on ? "True" : "False",
                              shared_arguments(policy)));
  return lines;
}

Lines prefetch_lines(int depth) {
  return {"firsts = [unit[0] for unit in units]", "for i, first in enumerate(firsts):",
          fmt::format("    first.set_modules_to_forward_prefetch(firsts[i + 1:][:{}])", depth),
          fmt::format("    first.set_modules_to_backward_prefetch(firsts[:i][::-1][:{}])", depth)};
}

Lines accumulation_lines(const SchemeSpec& policy) {
  Lines lines;
  if (policy.sync == Sync::last)
    lines.emplace_back("    model.set_requires_gradient_sync(is_last)");
  if (policy.sync == Sync::shard) lines.emplace_back("    model.set_requires_all_reduce(is_last)");
  if (policy.reshard == Reshard::never)
    lines.emplace_back("    model.set_reshard_after_backward(is_last)");
  if (!lines.empty())
    lines.insert(lines.begin(),
                 "def before_micro_batch(is_last):  # call it before each forward pass");
  return lines;
}

/// Without them FSDP2 keeps the weights' own type, whatever the real model's turns out to be.
std::string types_asked_for(const Choice& choice) {
  const Job& job = choice.job;
  std::vector<std::string> arguments;
  if (job.param_dtype) arguments.push_back("param_dtype=" + torch_type(*job.param_dtype));
  if (job.dtype != stored_type(choice.model, job) || job.dtype != gathered_type(choice.model, job))
    arguments.push_back("reduce_dtype=" + torch_type(job.dtype));
  return join(arguments, ", ");
}

Lines fsdp2_lines(const Choice& choice) {
  const SchemeSpec& policy = choice.given;
  const std::vector<std::string> blocks = block_names(choice.model);
  const bool has_units = policy.group > 0 && !blocks.empty();
  Lines lines = {
      "from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard",
      "# if you have a policy of your own, keep it, and tune with its --param-dtype and --dtype",
      fmt::format("precision = MixedPrecisionPolicy({})", types_asked_for(choice))};
  const auto add = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
  if (policy.replicas > 1) add(mesh_lines(choice));
  add(has_units
          ? unit_lines(policy, blocks)
          : Lines{"# no overlap: with no block wrapped, all the weights are gathered at once"});
  lines.push_back(fmt::format("fully_shard(model, {})", shared_arguments(policy)));
  if (has_units && policy.prefetch > 0) add(prefetch_lines(policy.prefetch));
  add(accumulation_lines(policy));
  return lines;
}

const RegisteredFramework kFsdp2("fsdp2", 12, fsdp2_lines,
                                 {.mechanism = MechanismKind::shard,
                                  .size_is_fixed = true,
                                  .sync = Sync::each,
                                  .can_choose_sync = true});

}  // namespace

}  // namespace overlap
