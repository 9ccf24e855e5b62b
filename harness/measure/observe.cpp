#include "harness/measure/observe.hpp"

#include <set>

#include "harness/measure/agreement.hpp"
#include "harness/measure/kernel_records.hpp"

namespace overlap {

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
