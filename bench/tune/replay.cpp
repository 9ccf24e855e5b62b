#include "bench/tune/replay.hpp"

#include "bench/tune/baseline.hpp"
#include "harness/base/statistics.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline tune {
namespace {

std::function<double(Bytes)> at_rate(double us_per_byte) {
  return [=](Bytes bytes) { return us_per_byte * static_cast<double>(bytes); };
}

}  // namespace

Replay::Replay(const RankContext& context, const Model& model, const std::vector<Case>& candidates)
    : context_(context), model_(model), layers_(context, model) {
  context.group.watchdog().begin("setting up the gradients");
  set_up_together(context.group,
                  [&] { gradients_ = std::make_unique<Gradients>(context, model, candidates); });
  std::vector<std::string> unused;
  const Script serial = write_script(baseline_of(candidates.front(), kSerial), 0, unused);
  run_warm_up(context, schedule_of(serial, StepArm::step, Stamps::at_ends), setup_of(serial));
  const double comm_us =
      largest_over_ranks(context.group, measure(serial, StepArm::comm, Stamps::at_ends).end_us());
  us_per_byte_ = comm_us / static_cast<double>(gradient_bytes(model));
}

Script Replay::write_script(const Case& item, int rehearsals, std::vector<std::string>& notes) {
  context_.group.watchdog().begin("setting up " + case_name(item));
  Case sized = item;
  sized.total = gradient_bytes(model_);
  set_up_together(context_.group, [&] {
    for (const Layer& layer : model_) {
      for (const ComputeSpec& kernel : layer.compute)
        require_launchable(context_.backend, item.launch, kernel);
    }
    notes = context_.backend.prepare_collective(sized);
  });
  layers_.prepare(item.kernel);
  const Script first = script_at(item, pace_from(layers_.layer_us(), at_rate(us_per_byte_)));
  return depends_on_pace(item.policy.kind) && rehearsals > 0
             ? script_at(item, pace_of(first, rehearsals))
             : first;
}

Script Replay::script_at(const Case& item, const Pace& pace) {
  Script script{item, {}, {}};
  try {
    script.buckets = form_buckets(model_, item.policy, {context_.group.size(), item.dtype}, pace);
  } catch (const InputError& error) {
    throw Unsupported(error.what());
  }
  script.places = gradients_->place(script.buckets);
  if (context_.backend.traits().first_launch_can_block) {
    run_warm_up(context_, schedule_of(script, StepArm::step, Stamps::at_ends), setup_of(script));
  }
  return script;
}

Pace Replay::pace_of(const Script& script, int rehearsals) const {
  std::vector<std::vector<double>> times(
      model_.size() + 1);  // when each gradient was ready, then the time in flight
  for (int run = 0; run < rehearsals; ++run) {
    const Timeline timeline = measure(script, StepArm::step, Stamps::every_launch);
    for (std::size_t i = 0; i < model_.size(); ++i) times[i].push_back(timeline.calls[i].end_us);
    times.back().push_back(total_length_us(timeline.messages));
  }
  std::vector<double> agreed;
  for (const std::vector<double>& each : times) agreed.push_back(median(each));
  agreed = largest_over_ranks(context_.group, agreed);
  return {{agreed.begin(), agreed.end() - 1},
          at_rate(agreed.back() / static_cast<double>(gradient_bytes(model_)))};
}

Schedule Replay::schedule_of(const Script& script, StepArm arm, Stamps stamps) const {
  StepWork work{.parts = Gradients::kParts,
                .overlaps_forward = overlaps_forward(script.item.policy.kind)};
  if (arm != StepArm::compute) work.buckets = script.buckets;
  if (arm != StepArm::comm) {
    work.backward = layers_.backward();
    work.forward = layers_.forward();
    work.update = script.item.update;
  }
  return build_schedule(work, stamps);
}

RunSetup Replay::setup_of(const Script& script) const {
  const auto launch = [this, &script](Lane lane, std::size_t number) {
    if (lane == Lane::side) return gradients_->launch_update(lane, script.places[number]);
    if (lane == Lane::comm) {
      const std::size_t bucket = number / Gradients::kParts;
      return gradients_->launch_part(script.item, script.places[bucket],
                                     script.buckets[bucket].copied, number % Gradients::kParts);
    }
    number == kWholeUpdate ? gradients_->launch_update(lane, gradients_->whole())
                           : layers_.launch(script.item.kernel, number);
  };
  return {
      .label = "a step of " + case_name(script.item),
      .launch = launch,
      .mode = script.item.launch,
      .raised = script.item.priority == Priority::high ? std::optional(Lane::comm) : std::nullopt,
      .alignment = gradients_->alignment(script.item),
      .call_room = layers_.call_room()};
}

Timeline Replay::measure(const Script& script, StepArm arm, Stamps stamps) const {
  return run_measured(context_, schedule_of(script, arm, stamps), setup_of(script));
}

std::string Replay::find_error(const Script& script) {
  layers_.poison_outputs(script.item.kernel);
  gradients_->poison_output();
  measure(script, StepArm::step, Stamps::at_ends);
  std::string error = gradients_->find_error(script.places);
  if (error.empty()) error = layers_.find_error(script.item.kernel);
  return first_wrong_output(context_.group, error);
}

}  // namespace overlap::inline tune
