#include "bench/run/flag_advice.hpp"

#include <set>

namespace overlap {

std::string flag_advice(Flag flag, BackendKind backend) {
  const bool on_gpu = backend == BackendKind::cuda;
  switch (flag) {
    case Flag::simulated:
      return "a virtual GPU made these times up for a test. They describe no hardware.";
    case Flag::shared_gpu:
      return "ranks took turns on one GPU, so only the output checks mean anything. Give each its "
             "own.";
    case Flag::oversubscribed:
      return "ranks shared cores, so they slowed each other too. Use fewer ranks or more cores.";
    case Flag::launch_bound:
      return "the host could not enqueue fast enough, so the times include its delay. Except with "
             "--launch live or in tune, there is then no added compute time and no verdict. Use "
             "larger sizes or shapes, or give the rank a free core.";
    case Flag::blocked:
      return on_gpu ? "a kernel stood still for about as long as a collective or a load's burst. "
                      "Smaller sizes shorten each stall, but may cost more than that saves; "
                      "explain measures it."
                    : "a kernel stood still while a collective had its core. Try --progress sleep, "
                      "or give each rank more cores.";
    case Flag::diluted:
      return "the collectives are shorter than a few kernels, so the compute slowdown understates "
             "the effect while they run. Compare the added compute time instead.";
    case Flag::stamps:
      return "a CUDA event after every launch changed the overlapped time (see stamp_ratio). The "
             "slowdowns need those events; the times and the gains do not, so trust those.";
    case Flag::late_start:
      return "the collective waited for SMs that compute held. Try --priority high.";
    case Flag::throttled:
      return "the GPU held its clock down for power or heat (see the throttle and clock columns). "
             "That may be the slowdown itself, so these rounds are kept.";
    case Flag::loopback:
      return on_gpu ? "one rank sent to itself. NCCL's own kernel fought for the SMs, but no link, "
                      "reduction or peer took part, so there is no bandwidth and no tuning advice."
                    : "one rank sent to itself, which is a copy in memory. No link took part, so "
                      "there is no bandwidth and no tuning advice.";
    case Flag::unchecked:
      return "your kernel's output was not checked, so these times hold only if it did its work. "
             "Return its tensors, or give the plug-in a check.";
  }
  return "";
}

std::vector<std::string> advice_on_flags(const std::vector<Summary>& summaries,
                                         BackendKind backend) {
  std::set<Flag> flags;
  for (const Summary& each : summaries) flags.insert(each.flags.begin(), each.flags.end());
  std::vector<std::string> lines;
  for (const Flag flag : flags) lines.push_back(name_of(flag) + ": " + flag_advice(flag, backend));
  return lines;
}

}  // namespace overlap
