#include "bench/explain/remedies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "bench/policies/buckets.hpp"
#include "harness/contest/factors.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {
namespace {

/// -g starts ranks on one host only.
std::string start_of(std::string_view command, const RunFacts& facts) {
  const std::string program =
      fmt::format("overlap-bench {} --backend {}", command, name_of(facts.backend));
  return facts.hosts > 1 ? fmt::format("mpirun -n {} --bind-to none {}", facts.ranks, program)
                         : fmt::format("{} -g {}", program, facts.ranks);
}

std::string command_with(const Summary& real, const RunFacts& facts, const AxisValues& swept,
                         std::string_view kind = "run") {
  Case item = real.item;
  item.calls = real.calls;
  AxisValues values = axis_values(item);
  if (!item.names_kernel()) values["dtype"] = name_of(item.dtype);  // or the model's would count
  for (const auto& [name, list] : swept) {
    const Axis& axis = *find_axis(name);
    const bool takes_list = item.names_kernel() || !axis.is_shared() || name == "env";
    if (axis.is_for(item.family())) values[name] = takes_list ? list : split(list, ',').back();
  }
  if (item.is_chain() && swept.contains("collective")) {  // its kernels alone
    for (const char* name : {"chain", "pieces", "imbalance"}) values.erase(name);
    values["compute"] = item.compute.text;
  }
  // A step's remedies are settings of its framework, which tune compares and pastes.
  std::string command = item.names_kernel()
                            ? start_of(kind, facts)
                            : start_of("tune", facts) + " --model " + shell_word(facts.model);
  if (swept.contains("size")) values.erase("bucket");  // so that tune searches it
  if (!facts.python.empty()) command += " --python " + shell_word(facts.python);
  for (const Axis& axis : axes()) {
    if (values.contains(axis.name))
      command += fmt::format(" --{} {}", axis.name, shell_word(values[axis.name]));
  }
  return command;
}

/// The case's own size, and smaller ones.
std::string smaller_sizes(const Case& item) {
  std::vector<std::string> sizes;
  for (const Bytes share : {16U, 4U, 1U}) {
    const bool possible =
        item.size % (4 * share) == 0 && item.total / (item.size / share) < kMostMessages;
    if (possible || share == 1) sizes.push_back(format_bytes(item.size / share));
  }
  return join(sizes, ",");
}

AxisValues smaller_messages(const Case& item) {
  constexpr int kMostPieces = 1024;
  if (!item.is_chain()) return {{"size", item.size > 0 ? smaller_sizes(item) : ""}};
  return {{"pieces", fmt::format("{},{}", item.pieces, std::min(2 * item.pieces, kMostPieces))}};
}

std::vector<Case> listed_beside(const Case& real, const Manifest& manifest) {
  std::vector<Case> listed = manifest.cases;
  std::erase_if(listed, [&](const Case& each) {
    return each.size != real.size || each.pieces != real.pieces ||
           contest_name(each) != contest_name(real);
  });
  return listed;
}

}  // namespace

Summary as_by_default(const ReportedRun& run) {
  Summary usual = real_case(run);
  usual.item =
      with_defaults_for(varied_factors(listed_beside(usual.item, run.manifest), {}), usual.item);
  return usual;
}

Remedy remedy_for(CauseKind cause, const Summary& real, const RunFacts& facts) {
  const Case& item = real.item;
  const auto remedy = [&](std::string advice, const AxisValues& swept) {
    // A variable needs other processes, and peer access can hang a box that was set up without it.
    const bool is_tried = item.names_kernel() && !swept.contains("env") &&
                          !swept.contains("launch") && !swept.contains("collective");
    return Remedy{std::move(advice), command_with(real, facts, swept),
                  is_tried ? swept : AxisValues{}};
  };
  const bool on_gpu = facts.backend == BackendKind::cuda;
  const AxisValues fewer_ctas = {{"max-ctas", "auto,2,4,8"}};
  const AxisValues sizes = smaller_messages(item);
  if (real.has(Flag::loopback) && cause != CauseKind::control) {
    RunFacts with_a_peer = facts;
    with_a_peer.ranks = 2;
    return {
        "One rank has no link, and so cannot show what a setting would cost the collective. "
        "Choose one on two or more ranks.",
        command_with(real, with_a_peer, {}, "explain")};
  }
  if (real.observed.holds_no_sm() && (cause == CauseKind::memory || cause == CauseKind::clocks))
    return remedy("Copy engines have no CTAs to limit. Send smaller messages, or fewer bytes.",
                  sizes);
  switch (cause) {
    case CauseKind::sm:
      if (on_gpu && waits_for_every_sm(real))
        return remedy(
            "The kernel needs every SM at once, so fewer CTAs only make it wait longer. Send "
            "smaller messages.",
            sizes);
      if (!has_knob(item.compute, KernelKnob::sm_carveout))
        return remedy(
            "Give NCCL fewer SMs (NCCL_MAX_CTAS). The config 'remedies' also tries registered "
            "buffers and copy engines.",
            fewer_ctas);
      return remedy(
          "Give NCCL fewer SMs (NCCL_MAX_CTAS), or have the GEMM leave them free, so that its last "
          "blocks do not run as a second wave.",
          {{"max-ctas", "auto,4,8"},
           {"sm-carveout", fmt::format("0,{:.0f}", std::fmax(real.observed.ctas, 8))}});
    case CauseKind::memory:
      return on_gpu ? remedy(
                          "Spread the collective's traffic over more time with fewer CTAs, or send "
                          "fewer bytes.",
                          fewer_ctas)
                    : remedy("Send messages that stay in the cache, or do not overlap.", sizes);
    case CauseKind::pcie:
      if (item.path == Path::staged)
        return remedy("Reduce on the GPUs, and not through host memory.",
                      {{"path", "staged,direct"}});
      if (facts.hosts > 1) {  // under a launcher, a variable takes one value
        return remedy(
            "Traffic between hosts crosses the GPUs' PCIe links. Send fewer bytes, or spread them "
            "over more time with fewer CTAs.",
            fewer_ctas);
      }
      return remedy(
          "Let NCCL use peer access where it now goes through host memory; overlap-bench doctor "
          "shows the path.",
          {{"env", "NCCL_P2P_LEVEL=unset,SYS"}});
    case CauseKind::cpu:
      return on_gpu ? remedy(
                          "Give each rank more cores, so that NCCL's threads and the launching "
                          "thread do not share one.",
                          {{"launch", "gated,live"}})
                    : remedy(
                          "Give each rank a spare core, let the collective sleep while it waits, "
                          "or do not overlap.",
                          {{"progress", "spin,sleep"}});
    case CauseKind::clocks:
      return remedy(
          "The GPU is at its power or heat limit. Fewer CTAs draw less; locking the clocks low "
          "tends to lose more.",
          fewer_ctas);
    case CauseKind::stall: return remedy("Smaller messages shorten each stall.", sizes);
    case CauseKind::late_start:
      if (shards_weights(item.scheme.kind)) return {};  // its streams have that priority already
      return remedy(
          "Give the collective's stream a high priority (TORCH_NCCL_HIGH_PRIORITY=1 in PyTorch).",
          {{"priority", "normal,high"}});
    case CauseKind::late_rank:
      return {"No NCCL setting helps. Look at that rank's GPU, cores and other processes.",
              start_of("doctor", facts)};
    case CauseKind::control: break;
  }
  return remedy(
      "With nothing beside it the kernel slowed too, so the machine is too noisy to trust the "
      "other rows. Stop other work.",
      {{"collective", "none"}});
}

std::vector<Case> cases_to_try(const Remedy& remedy, const Case& usual) {
  std::vector<Case> cases = {usual};
  for (const auto& [name, list] : remedy.tried) {
    std::vector<Case> grown;
    for (const Case& base : cases) {
      for (const std::string& value : split(list, ','))
        find_axis(name)->set(grown.emplace_back(base), value);
    }
    cases = std::move(grown);
  }
  return cases;
}

std::vector<Case> remedies_to_measure(const ReportedRun& run) {
  const Summary usual = as_by_default(run);
  if (usual.status != Status::ok) return {};
  std::vector<Case> cases;
  const auto add = [&](Case item) {
    item.calls = usual.calls;
    if (std::ranges::count(cases, item) == 0) cases.push_back(std::move(item));
  };
  add(usual.item);
  std::ranges::for_each(listed_beside(usual.item, run.manifest), add);
  for (const Cause& cause : find_causes(run).causes) {
    if (!cause.is_named()) continue;
    std::ranges::for_each(
        cases_to_try(remedy_for(cause.kind, usual, facts_of(run.manifest)), usual.item), add);
  }
  if (usual.item.is_chain() && !usual.has(Flag::loopback)) {  // cutting less is always a remedy
    for (Case fewer = usual.item; fewer.pieces > 1;) {
      fewer.pieces /= 2;
      add(fewer);
    }
  }
  if (cases.size() == 1) cases.clear();
  return cases;
}

}  // namespace overlap
