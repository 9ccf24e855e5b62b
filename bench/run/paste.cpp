#include "bench/run/paste.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/policies/buckets.hpp"
#include "harness/base/text.hpp"

namespace overlap::inline run {
namespace {

using Pasted = std::vector<std::string>;

/// The pick, without what was not shown to help or cannot have: either could win by chance alone.
Case worth_setting(const Contest& contest, const Decision& decision) {
  const Case& pick = decision.advised;
  Case item = pick;
  for (const Factor& factor : contest.factors) {
    if (factor.is("size") || factor.is_default_in(pick) ||
        std::ranges::count(decision.to_set, factor) > 0)
      continue;
    if (factor.variable.empty()) factor.axis->set(item, factor.axis->default_text);
    item.env.erase(factor.variable);
  }
  return item;
}

void add_buffer_lines(const Case& item, Pasted& lines) {
  if (item.buffers == Buffers::plain) return;
  lines.insert(
      lines.end(),
      {"nccl = dist.group.WORLD._get_backend(device)  # needs init_process_group(device_id=device)",
       "pool = torch.cuda.MemPool(nccl.mem_allocator)", "with torch.cuda.use_mem_pool(pool):",
       "    ...  # allocate what is sent and received; DDP makes its buckets anew after step 1",
       item.buffers == Buffers::symmetric ? "nccl.register_mem_pool(pool, symm=True)  # PyTorch 2.9"
                                          : "nccl.register_mem_pool(pool)"});
  if (item.cta_policy == CtaPolicy::zero)
    lines.emplace_back("# call with async_op=True: copy engines refuse the default stream");
}

void add_gpu_lines(const Case& item, Pasted& lines) {
  if (item.min_ctas > 0) lines.push_back(fmt::format("export NCCL_MIN_CTAS={}", item.min_ctas));
  if (item.cta_policy != CtaPolicy::usual) {
    lines.push_back(fmt::format("export NCCL_CTA_POLICY={}  # {}",
                                item.cta_policy == CtaPolicy::zero ? 2 : 1,
                                name_of(item.cta_policy)));
  }
  if (item.max_ctas > 0) lines.push_back(fmt::format("export NCCL_MAX_CTAS={}", item.max_ctas));
  if (item.priority == Priority::high)
    lines.emplace_back("export TORCH_NCCL_HIGH_PRIORITY=1  # Horovod and XLA do so already");
  add_buffer_lines(item, lines);
  if (item.launch == LaunchMode::graph)
    lines.emplace_back(
        "with torch.cuda.graph(graph): ...  # capture compute and collectives together");
  if (item.kernel.sm_carveout > 0)
    lines.push_back(
        fmt::format("torch._C._set_sm_carveout_experimental({})  # for cuBLASLt's GEMMs",
                    item.kernel.sm_carveout));
  if (item.kernel.bn_mode == BatchNormMode::spatial)
    lines.emplace_back("model = model.to(memory_format=torch.contiguous_format)  # and inputs");
  if (item.kernel.bn_mode == BatchNormMode::persistent)
    lines.emplace_back("model = model.to(memory_format=torch.channels_last)");
  if (item.kernel.bn_mode != BatchNormMode::automatic) {
    lines.push_back(
        fmt::format("# That is how PyTorch gets cuDNN's {} batch norm. It changes the layout too, "
                    "so measure that.",
                    name_of(item.kernel.bn_mode)));
  }
}

Pasted size_lines(const Case& item, const RunFacts& facts) {
  if (item.collective == CollectiveKind::all_reduce)
    return lines_to_paste({kDefaultPolicy, item.size}, {facts.ranks, item.dtype}, {});
  return {fmt::format("# send {} in each {}", format_bytes(item.size), name_of(item.collective))};
}

}  // namespace

Pasted by_language(const Pasted& lines) {
  Pasted shell;
  Pasted python;
  for (const std::string& line : lines) {
    const bool is_shell = line.starts_with("export ") || line.starts_with("unset ") ||
                          (line.starts_with('#') && python.empty());
    (is_shell ? shell : python).push_back(line);
  }
  if (!python.empty()) python.insert(python.begin(), "# In PyTorch:");
  if (!shell.empty() && !python.empty() && !shell.front().starts_with('#'))
    shell.insert(shell.begin(), "# In the shell:");
  shell.insert(shell.end(), python.begin(), python.end());
  return shell;
}

std::vector<std::string> setting_lines(const Case& item, BackendKind backend) {
  Pasted lines;
  for (const auto& [name, value] : item.env)
    lines.push_back(value ? fmt::format("export {}={}", name, shell_word(*value))
                          : "unset " + name);
  if (item.update == Update::per_bucket)
    lines.emplace_back("# update each bucket's weights as soon as it arrives");
  if (backend == BackendKind::cuda) add_gpu_lines(item, lines);
  return lines;
}

std::vector<std::string> lines_for(const Contest& contest, const RunFacts& facts) {
  const Decision decision = decide(contest);
  if (contest.pick == nullptr || !decision.any_is_slower) return {};
  const Case item = worth_setting(contest, decision);
  Pasted lines = setting_lines(item, facts.backend);
  if (item.progress == Progress::sleep)
    lines.emplace_back("# poll the collective and sleep in between, instead of blocking in MPI");
  if (item.in_place) lines.emplace_back("# send and receive in one buffer, as DDP does");
  if (item.path == Path::staged) lines.emplace_back("# copy to the host, and reduce there");
  if (item.order != Order{}) lines.push_back("# launch " + format_order(item.order));
  const bool chose_size =
      std::ranges::any_of(decision.to_set, [](const Factor& each) { return each.is("size"); });
  // Alone, the largest size always wins, which says nothing of a job's buckets.
  if (chose_size && item.has_compute() && decision.overlap != Verdict::below &&
      !contest.pick->missed_each_other())
    std::ranges::copy(size_lines(item, facts), std::back_inserter(lines));
  return by_language(lines);
}

}  // namespace overlap::inline run
