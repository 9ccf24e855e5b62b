#include "bench/tune/replay.hpp"

#include "bench/policies/simulate.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/base/statistics.hpp"
#include "harness/cases/axes.hpp"
#include "harness/measure/agreement.hpp"

namespace overlap {
namespace {

std::function<double(Bytes)> at_rate(double us_per_byte) {
  return [=](Bytes bytes) { return us_per_byte * static_cast<double>(bytes); };
}

}  // namespace

Replay::Replay(const RankContext& context, const Plan& plan, const Case& first)
    : context_(context),
      model_(plan.model),
      framework_(own_framework(plan.cases)),
      layers_(context, model_, std::ranges::any_of(plan.cases, needs_forward, &Case::policy)),
      buffers_(context) {
  constexpr Bytes kEnoughForTheRate = 256 * kMiB;
  constexpr std::size_t kSmallOnes = 8;
  Case plain = baseline_of(first, kSerial);
  plain.dtype = DataType::fp32;  // which every back end can sum
  const Bytes elements =
      divide_up(std::min(gradient_bytes(model_), kEnoughForTheRate), sizeof(float));
  us_per_byte_ = all_reduces_us(plain, elements, 1) / static_cast<double>(elements * sizeof(float));
  latency_us_ = all_reduces_us(plain, 1, kSmallOnes) / kSmallOnes;
}

double Replay::all_reduces_us(const Case& item, Bytes elements, std::size_t count) {
  TrainingStep step;
  for (std::size_t i = 0; i < count; ++i) {
    step.transfers.push_back(
        {Phase::backward, CollectiveKind::all_reduce, item.dtype, item.dtype, elements});
    step.tasks.push_back({TaskKind::collective, Queue::comm, i});
  }
  std::vector<std::string> unused;
  const Script script = prepare(item, std::move(step), unused);
  warm_up(script);
  return largest_over_ranks(context_.group,
                            measure(script, StepArm::comm, Timing::at_ends).end_us());
}

double Replay::predict_us(const Case& item) const {
  const auto alone = [&](const Transfer& transfer) {
    return TransferCost{(latency_us_ + us_per_byte_ * static_cast<double>(transfer.bytes())) *
                        share_of_all_reduce(transfer.collective)};
  };
  return simulate_step(step_at(item, pace_alone()),
                       {layers_.layer_us(), layers_.forward_us(), alone});
}

Script Replay::write_script(const Case& item, int rehearsals, std::vector<std::string>& notes) {
  const auto script_at = [&](const Pace& pace) {
    Script script = prepare(item, step_at(item, pace), notes);
    if (context_.backend.traits().first_launch_can_block) warm_up(script);
    return script;
  };
  const Script first = script_at(pace_alone());
  return depends_on_pace(item.policy.kind) && rehearsals > 0 ? script_at(pace_of(first, rehearsals))
                                                             : first;
}

TrainingStep Replay::step_at(const Case& item, const Pace& pace) const {
  try {
    return plan_step(model_, item.policy, job_of(item, context_.group.size(), framework_), pace);
  } catch (const InputError& error) {
    throw Unsupported(error.what());
  }
}

Script Replay::prepare(const Case& item, TrainingStep step, std::vector<std::string>& notes) {
  context_.group.watchdog().begin("setting up " + case_name(item));
  Script script{item, std::move(step)};
  Case sized = item;
  sized.total = std::ranges::max(script.step.transfers, {}, &Transfer::elements).elements *
                element_bytes(item.dtype);
  set_up_together(context_.group, [&] {
    for (const Layer& layer : model_) {
      for (const ComputeSpec& kernel : layer.compute)
        require_launchable(context_.backend, item.launch, kernel);
    }
    notes = context_.backend.prepare_collective(sized);
  });
  layers_.prepare(item.kernel);
  set_up_together(context_.group, [&] { script.places = buffers_.place(script.step); });
  return script;
}

void Replay::warm_up(const Script& script) const {
  run_warm_up(context_, schedule_of(script.step, Timing::at_ends), setup_of(script, script.step));
}

Pace Replay::pace_alone() const { return pace_from(layers_.layer_us(), at_rate(us_per_byte_)); }

Pace Replay::pace_of(const Script& script, int rehearsals) const {
  std::vector<std::vector<double>> times(
      model_.size() + 1);  // when each gradient was ready, then the time in flight
  for (int run = 0; run < rehearsals; ++run) {
    const Timeline timeline = measure(script, StepArm::step, Timing::every_launch);
    for (std::size_t i = 0; i < model_.size(); ++i) times[i].push_back(timeline.calls[i].end_us);
    times.back().push_back(total_length_us(timeline.messages));
  }
  std::vector<double> agreed;
  for (const std::vector<double>& each : times) agreed.push_back(median(each));
  agreed = largest_over_ranks(context_.group, agreed);
  return {{agreed.begin(), agreed.end() - 1},
          at_rate(agreed.back() / static_cast<double>(gradient_bytes(model_)))};
}

Schedule Replay::schedule_of(const TrainingStep& step, Timing stamps) const {
  return build_schedule(step, layers_.backward(), layers_.forward(), stamps);
}

RunSetup Replay::setup_of(const Script& script, const TrainingStep& step) const {
  const auto launch = [this, &script, &step](Stream /*stream*/, std::size_t number) {
    number < kFirstTask ? layers_.launch(script.item.kernel, number)
                        : buffers_.launch(script, step.tasks[number - kFirstTask]);
  };
  const bool is_urgent = script.item.priority == Priority::high || script.step.is_sharded;
  return {.label = "a step of " + case_name(script.item),
          .launch = launch,
          .mode = script.item.launch,
          .raised = is_urgent ? std::optional(Stream::comm) : std::nullopt,
          .alignment = buffers_.alignment(script.item),
          .call_room = layers_.call_room()};
}

Timeline Replay::measure(const Script& script, StepArm arm, Timing stamps) const {
  const TrainingStep step = arm == StepArm::compute ? compute_alone(script.step)
                            : arm == StepArm::comm  ? comm_alone(script.step)
                                                    : script.step;
  return run_measured(context_, schedule_of(step, stamps), setup_of(script, step));
}

std::string Replay::find_error(const Script& script) {
  layers_.poison_outputs(script.item.kernel);
  buffers_.restore_inputs();
  measure(script, StepArm::step, Timing::at_ends);
  std::string error = buffers_.find_error(script);
  if (error.empty()) error = layers_.find_error(script.item.kernel);
  return first_wrong_output(context_.group, error);
}

}  // namespace overlap
