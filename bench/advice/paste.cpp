#include "bench/advice/paste.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/policies/buckets.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Pasted = std::vector<std::string>;

constexpr const char* kPythonFollows = "# In PyTorch:";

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
}

/// The ranks turn it off by themselves on an old NCCL.
bool had_graph_registration_off(const Case& item, const RunFacts& facts) {
  const auto found = facts.shell.find("NCCL_GRAPH_REGISTER");
  return item.launch == LaunchMode::graph && found != facts.shell.end() && found->second == "0" &&
         !item.env.contains(found->first);
}

/// Alone, the largest size always wins, which says nothing of a job's buckets.
bool is_size_advised(const Contest& contest, const Decision& decision) {
  return std::ranges::any_of(decision.to_set, [](const Factor& each) { return each.is("size"); }) &&
         decision.overlap == Verdict::above && !decision.stops_short_of_ddp &&
         !contest.pick->missed_each_other();
}

Pasted size_lines(const Case& item, const RunFacts& facts) {
  if (item.collective == CollectiveKind::all_reduce)
    return lines_to_paste({kDefaultPolicy, item.size}, {facts.ranks, item.dtype}, {});
  return {fmt::format("# send {} in each {}", size_text(item), name_of(item.collective))};
}

std::string not_modelled(const Case& item, const Pasted& lines, bool sets_size) {
  const bool sets_nccl = std::ranges::any_of(
      lines, [](const std::string& line) { return line.find("NCCL_") != std::string::npos; });
  std::vector<std::string> parts = {"your step's other kernels and message sizes",
                                    std::string(scheme_of(item.scheme.kind).not_modelled)};
  if (sets_nccl) parts.emplace_back("other communicators, which NCCL's variables govern too");
  if (sets_size) parts.emplace_back("the framework's own copies, which tune replays");
  return "Not modelled: " + join(parts, "; ") + ".";
}

}  // namespace

void add_paste(Report& report, const Paste& paste) {
  if (paste.lines.empty()) return;
  // On the page, each language has its own button to copy it.
  const auto python = std::ranges::find(paste.lines, kPythonFollows);
  report.code({paste.lines.begin(), python});
  if (python != paste.lines.end()) report.code({python, paste.lines.end()});
  report.item(paste.not_modelled);
}

Fields paste_fields(const Paste& paste) {
  Pasted all = paste.lines;
  all.insert(all.end(), paste.other_form.begin(), paste.other_form.end());
  return {{"paste", all}, {"not_modelled", paste.not_modelled}};
}

Pasted by_language(const Pasted& lines) {
  Pasted shell;
  Pasted python;
  for (const std::string& line : lines) {
    const bool is_shell = line.starts_with("export ") || line.starts_with("unset ") ||
                          (line.starts_with('#') && python.empty());
    (is_shell ? shell : python).push_back(line);
  }
  if (!shell.empty() && !python.empty()) python.insert(python.begin(), kPythonFollows);
  if (!shell.empty() && !python.empty() && !shell.front().starts_with('#'))
    shell.insert(shell.begin(), "# In the shell:");
  shell.insert(shell.end(), python.begin(), python.end());
  return shell;
}

Pasted setting_lines(const Case& item, const Factors& chosen, const RunFacts& facts) {
  Pasted lines;
  Case changed;
  for (const Factor& factor : chosen) {
    const std::string value = factor.value_in(item);
    if (factor.is("env")) {
      lines.push_back(value == kUnset
                          ? "unset " + factor.variable
                          : fmt::format("export {}={}", factor.variable, shell_word(value)));
    } else if (value == factor.axis->default_text) {
      lines.push_back(factor.is("pieces")
                          ? "# do not cut the chain"
                          : fmt::format("# go back to the default, {}", factor.text_in(item)));
    } else {
      factor.axis->set(changed, value);
    }
  }
  if (changed.pieces > 1)
    lines.push_back(fmt::format(
        "# cut the tensors into {} by rows (tokens), and start each piece once its input is ready",
        size_text(item)));
  if (changed.update == Update::per_bucket)
    lines.emplace_back("# update each bucket's weights as soon as it arrives");
  if (facts.backend == BackendKind::cuda) add_gpu_lines(changed, lines);
  if (changed.progress == Progress::sleep)
    lines.emplace_back("# poll the collective and sleep in between, instead of blocking in MPI");
  if (changed.in_place) lines.emplace_back("# send and receive in one buffer, as DDP does");
  if (changed.path == Path::staged) lines.emplace_back("# copy to the host, and reduce there");
  if (changed.order != Order{}) lines.push_back("# launch " + format_order(changed.order));
  if (!lines.empty() && had_graph_registration_off(item, facts))
    lines.emplace_back("export NCCL_GRAPH_REGISTER=0  # as in the measurement");
  return lines;
}

Pasted pinned_lines(const Factors& pinned, const Case& item) {
  if (pinned.empty()) return {};
  return {fmt::format("# measured with {}, as you asked", factors_text(pinned, item))};
}

std::string why_no_paste(const Case& item, const Factors& chosen) {
  // Changing the layout instead would change every convolution, and none was measured.
  const bool needs_mode =
      item.kernel.bn_mode != BatchNormMode::automatic &&
      std::ranges::any_of(chosen, [](const Factor& each) { return each.is("bn-mode"); });
  return needs_mode
             ? "PyTorch has no switch for cuDNN's batch-norm mode, so there is nothing to paste."
             : "";
}

std::optional<Bytes> bucket_to_paste(const Contest& contest) {
  if (contest.pick == nullptr || contest.pick->item.collective != CollectiveKind::all_reduce ||
      !is_size_advised(contest, decide(contest)))
    return std::nullopt;
  return contest.pick->item.size;
}

Paste paste_for(const Contest& contest, const RunFacts& facts, bool with_bucket) {
  if (contest.pick == nullptr) return {};
  const Decision decision = decide(contest);
  const Case& item = decision.advised;
  if (!why_no_paste(item, decision.to_set).empty()) return {};
  Pasted lines = setting_lines(item, decision.to_set, facts);
  const bool sets_size = is_size_advised(contest, decision) &&
                         (with_bucket || item.collective != CollectiveKind::all_reduce);
  if (sets_size) std::ranges::copy(size_lines(item, facts), std::back_inserter(lines));
  if (lines.empty()) return {};

  Factors pinned = changed_in(changed_settings(*contest.pick), item);
  std::erase_if(pinned,
                [&](const Factor& each) { return std::ranges::count(decision.to_set, each) > 0; });
  Paste paste{pinned_lines(pinned, item), not_modelled(item, lines, sets_size)};
  std::ranges::copy(by_language(lines), std::back_inserter(paste.lines));
  return paste;
}

}  // namespace overlap
