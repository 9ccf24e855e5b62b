#include "harness/measure/observe.hpp"

#include <cxxabi.h>
#include <map>
#include <memory>
#include <set>

#include "harness/base/statistics.hpp"
#include "harness/measure/agreement.hpp"

namespace overlap {
namespace {

bool is_collective(const KernelRecord& kernel) {
  return short_kernel_name(kernel.name).starts_with("nccl");
}

/// One for each message, or none where they cannot be paired.
std::vector<KernelRecord> collectives_of(const ProfiledRun& run) {
  std::vector<KernelRecord> found;
  std::ranges::copy_if(run.kernels, std::back_inserter(found), is_collective);
  if (applies(run.timeline.start_wait_us) && !found.empty())
    found.erase(found.begin());  // it aligned the ranks
  if (found.size() != run.timeline.messages.size()) found.clear();
  return found;
}

/// A message's interval starts when it could run, and its kernel when it did. Messages that are
/// released once compute has ended have nothing to wait for, and are left out.
double mean_wait_us(const ProfiledRun& run) {
  const std::vector<KernelRecord> kernels = collectives_of(run);
  std::vector<double> waits;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Interval& message = run.timeline.messages[i];
    if (message.begin_us >= run.timeline.compute_end_us) continue;
    waits.push_back(message.length_us() - (kernels[i].end_us - kernels[i].begin_us));
  }
  return mean(waits);
}

/// A cooperative kernel comes first however short it is, since it is the one that can stall.
void describe_compute(const std::vector<KernelRecord>& kernels, Observed& observed) {
  std::map<std::string, double> total_us;
  std::pair<bool, double> most{false, -1};
  for (const KernelRecord& kernel : kernels) {
    const std::string name = short_kernel_name(kernel.name);
    if (is_collective(kernel) || name == "wait_at_gate" || name == "hold_stream") continue;
    const std::pair weight{kernel.cooperative, total_us[name] += kernel.end_us - kernel.begin_us};
    if (weight <= most) continue;
    most = weight;
    observed.kernel = name;
    observed.kernel_blocks = kernel.blocks;
    observed.launch_type = kernel.cooperative ? "cooperative" : "regular";
  }
}

/// Empty for NCCL's usual kernels, which look the same whether buffers are registered or not.
std::string_view path_in(const ProfiledRun& run) {
  const std::vector<KernelRecord> kernels = collectives_of(run);
  if (!kernels.empty())
    return short_kernel_name(kernels.front().name).starts_with("ncclSym") ? Observed::kSymmetricPath
                                                                          : "";
  // The kernel that aligned the ranks shows that the profiler sees NCCL's.
  const bool only_aligned =
      applies(run.timeline.start_wait_us) && std::ranges::count_if(run.kernels, is_collective) == 1;
  return only_aligned && !applies(run.timeline.stage_us[0]) ? Observed::kCopyEnginePath : "";
}

/// From a run of the collectives alone, and one beside compute.
Observed read_kernel_records(const ProfiledRun& alone, const ProfiledRun& beside) {
  Observed observed;
  describe_compute(beside.kernels, observed);
  std::vector<double> holds;
  for (const KernelRecord& kernel : collectives_of(beside)) {
    observed.ctas = std::fmax(observed.ctas, kernel.blocks);
    holds.push_back(kernel.end_us - kernel.begin_us);
  }
  observed.hold_us = mean(holds);
  observed.path = path_in(alone);
  // A collective that the host enqueued late would seem to have waited for its SMs.
  if (!beside.timeline.calls.empty() && beside.timeline.starved_us == 0)
    observed.start_delay_us = mean_wait_us(beside) - mean_wait_us(alone);
  return observed;
}

}  // namespace

std::string short_kernel_name(const std::string& mangled) {
  const std::unique_ptr<char, decltype(&std::free)> readable(
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr)
                                : nullptr,
      std::free);
  std::string name = readable ? readable.get() : mangled;
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  if (const std::size_t at = name.find(kUnnamed); at != std::string::npos)
    name.erase(at, kUnnamed.size());
  name.erase(std::min(name.find_first_of("<("), name.size()));
  return name.substr(name.find_last_of(": ") + 1);
}

Observed observe(const Runner& runner, const Case& item, const Program& beside) {
  const RankContext& context = runner.context;
  const auto record = [&](const Program& program) {
    context.backend.take_kernel_records();
    Timeline timeline = runner.measure(item, program, Timing::every_launch, "observed");
    return ProfiledRun{std::move(timeline), context.backend.take_kernel_records()};
  };

  context.backend.record_kernels(true);
  runner.warm_up(item, beside);  // the profiler allocates at its first launch
  const ProfiledRun solo = record(comm_alone(beside));
  Observed observed = read_kernel_records(solo, record(beside));
  context.backend.record_kernels(false);

  for (const auto& [name, text] : kObservedTexts)
    observed.*text = context.group.broadcast(observed.*text);
  for (const auto& [name, number] : kObservedNumbers)
    observed.*number = mean_over_ranks(context.group, observed.*number);
  return observed;
}

void observe_nccl(const Runner& runner, const Case& item, const Transfer& transfer,
                  Observed& observed) {
  const RankContext& context = runner.context;
  Case sent = item;
  sent.collective = transfer.collective;
  context.backend.observe_algorithm(sent, [&] { runner.send_alone(item, transfer); }, observed);
  for (const auto text :
       {&Observed::algorithm, &Observed::protocol, &Observed::nvls, &Observed::path})
    observed.*text = context.group.broadcast(observed.*text);
  observed.channels = largest_over_ranks(context.group, observed.channels);
  if (observed.holds_no_sm()) observed.ctas = 0;
  observed.transport = join(transports_of_all(context), " + ");
}

int agreed_channels(const RankContext& context) {
  return std::stoi(context.group.broadcast(std::to_string(context.backend.channels())));
}

std::vector<std::string> transports_of_all(const RankContext& context) {
  std::set<std::string> all;
  for (const std::string& list :
       context.group.all_gather(join(context.backend.transports(), ","))) {
    for (const std::string& name : split(list, ',')) all.insert(name);
  }
  all.erase("");
  return {all.begin(), all.end()};
}

}  // namespace overlap
