#include "bench/doctor/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace overlap {
namespace {

Finding not_measured(const std::string& check, const Summary& summary) {
  if (summary.status == Status::skipped) return {check, Level::skipped, summary.reason};
  return {check, Level::failed, summary.reason,
          "do not train on this box until it passes; run the vendor's diagnostics (dcgmi diag)"};
}

}  // namespace

Finding review_transport(const std::vector<std::string>& transports, const Machine& machine) {
  if (machine.size() == 1) return {"transport", Level::skipped, "one rank has no peers"};
  if (transports.empty()) return {"transport", Level::skipped, "NCCL's log does not name one"};
  const std::string detail = "NCCL connects through " + join(transports, ", ");
  const auto uses = [&](const char* name) { return std::ranges::count(transports, name) > 0; };
  if (uses("NET/Socket")) {
    return {"transport", Level::warning, detail,
            "TCP is slow and keeps a CPU busy. On one box, check NCCL_P2P_DISABLE and "
            "NCCL_SHM_DISABLE; between boxes, that the InfiniBand or EFA plugin loads"};
  }
  if (uses("SHM")) {
    return {"transport", Level::warning, detail,
            "SHM goes through host memory and PCIe. If the GPUs should reach each other directly, "
            "see nvidia-smi topo -m and NCCL_P2P_LEVEL"};
  }
  return {"transport", Level::ok, detail};
}

Finding review_all_reduce(const Summary& summary, int ranks) {
  if (summary.status != Status::ok) return not_measured("all-reduce", summary);
  const double busbw = summary.busbw_gb_per_s(summary[&Figures::comm_us].median, ranks);
  return {"all-reduce", Level::ok,
          fmt::format("every sum is exact; bus bandwidth {:.1f} GB/s at {}", busbw,
                      format_bytes(summary.item.size))};
}

Finding review_noise(const Summary& summary) {
  if (summary.status != Status::ok) return not_measured("noise", summary);
  const Estimate ratio = summary[&Figures::compute_slowdown];
  const std::string detail =
      fmt::format("the same work twice: {:.3f}x ({:.3f}-{:.3f}) over {} rounds", ratio.median,
                  ratio.lo, ratio.hi, ratio.count);
  if (judge(ratio) == Verdict::tied) return {"noise", Level::ok, detail};
  return {"noise", Level::warning, detail,
          "small differences will be lost in the noise: stop other work on this box, or give run a "
          "larger --budget"};
}

Finding review_stamps(double stamp_us, double call_us) {
  const std::string detail =
      fmt::format("recording one adds {} to a kernel of {}", format_time(std::max(0.0, stamp_us)),
                  format_time(call_us));
  constexpr double kUsualUs = 5;
  if (stamp_us <= kUsualUs) return {"time-stamps", Level::ok, detail};
  return {"time-stamps", Level::warning, detail,
          fmt::format("slowdowns of kernels shorter than {} will read low: use larger shapes, and "
                      "detach any profiler",
                      format_time(20 * stamp_us))};
}

}  // namespace overlap
