#include "harness/measure/trial.hpp"

#include <fmt/format.h>

#include "harness/cases/axes.hpp"
#include "harness/contest/ignored_settings.hpp"
#include "harness/measure/agreement.hpp"
#include "harness/measure/observe.hpp"
#include "harness/measure/reduce_round.hpp"

namespace overlap {
namespace {

// Shorter bursts would be mostly launch gaps, and would take the host away from enqueuing the work.
constexpr Bytes kLeastBurstBytes = 4 * kMiB;
constexpr Bytes kMostBurstBytes = kGiB;

}  // namespace

void Trial::prepare(PilotCalls& pilots) {
  const Case& item = result_.item;
  const Group& group = context_.group;
  runner_.set_label(case_name(item));
  serial_ = {.messages = cut_messages(item.collective, item.total, item.total, group.size()),
             .path = item.path};
  overlap_ = {.messages = cut_messages(item.collective, item.size, item.total, group.size()),
              .release = item.release,
              .order = item.order,
              .path = item.path};
  if (item.needs_head_start()) overlap_.order.offset_us = context_.backend.traits().head_start_us;
  if (item.has_collective() && overlap_.messages.empty()) {
    result_.status = Status::skipped;
    result_.reason = "the size leaves each rank less than 16 bytes";
    return;
  }
  choose_calls(pilots);
  if (group.rank() + 1 == group.size()) serial_.late_us = overlap_.late_us = item.skew_us;
  result_.notes = runner_.notes();
  method_.check ? check_outputs(true) : runner_.warm_up(overlap_);
  if (item.has_collective()) repeat_throughout(pilots);
  if (item.has_load()) prepare_load(pilots);
  if (item.launch == LaunchMode::gated)
    overlap_.calls_per_message = time_message_in_calls(context_, runner_, overlap_);
}

void Trial::choose_calls(PilotCalls& pilots) {
  const Case& item = result_.item;
  runner_.warm_up(
      {.calls = item.has_compute() ? 1 : 0, .messages = serial_.messages, .path = item.path});
  int calls = item.has_compute() ? item.calls : 0;
  if (item.has_compute() && calls == kAutoCalls) {
    const std::string key = pilot_key(item);
    if (!pilots.contains(key)) pilots[key] = run_pilot(context_, runner_, serial_);
    calls = pilots[key];
  }
  result_.calls = serial_.calls = overlap_.calls = calls;
}

void Trial::repeat_throughout(PilotCalls& pilots) {
  const Case& item = result_.item;
  if (item.release != Release::throughout || !item.has_compute()) return;
  // The cases of a contest must do the same work, and smaller messages only last longer.
  const std::string key =
      "repeats/" + (item.has_collective() ? contest_name(item) : case_name(item));
  if (!pilots.contains(key)) {
    Work whole = overlap_;
    whole.messages = serial_.messages;
    pilots[key] = fit_repeats(context_.group, runner_, whole);
  }
  const int repeats = pilots[key];
  if (overlap_.releases() * static_cast<std::size_t>(repeats) > kMostMessages) {
    throw Unsupported(fmt::format(
        "it would take over {} messages to outlast the calls; raise the size or lower the calls",
        kMostMessages));
  }
  result_.repeats = repeats;
  result_.notes.push_back(
      fmt::format("the total is sent {} over, to keep collectives in flight until compute ends",
                  counted(static_cast<std::size_t>(repeats), "time")));
  serial_ = repeated(serial_, repeats);
  overlap_ = repeated(overlap_, repeats);
}

void Trial::prepare_load(PilotCalls& pilots) {
  const Case& item = result_.item;
  overlap_.loaded = true;
  overlap_.load_streams = runner_.load_streams();
  if (overlap_.load_streams == 0) {
    if (item.load_replaces_collective())
      result_.notes.emplace_back("pulse had no effect: CPU threads spin for the whole run");
    return;
  }
  if (item.load_replaces_collective()) {
    overlap_.train = {static_cast<int>((item.total + item.size - 1) / item.size), item.size,
                      item.burst_us};
    runner_.warm_up(overlap_);
    return repeat_throughout(pilots);
  }
  overlap_.train = {.bursts = 1, .bytes = std::clamp(item.size, kLeastBurstBytes, kMostBurstBytes)};
  if (overlap_.train.bytes != item.size && !item.has_collective()) {
    result_.notes.push_back(fmt::format("size had no effect: a load's pulses are from {} to {}",
                                        format_bytes(kLeastBurstBytes),
                                        format_bytes(kMostBurstBytes)));
  }
  runner_.warm_up({.loaded = true, .load_streams = overlap_.load_streams, .train = overlap_.train});
  if (!fit_bursts(context_.group, runner_, overlap_)) {
    result_.notes.emplace_back(
        "the work outlasted even the longest load, so its slowdown is a lower bound");
  }
}

void Trial::check_outputs(bool is_warm_up) {
  const std::string error = runner_.find_error(overlap_, result_.repeats, is_warm_up);
  if (!error.empty()) fail_case(result_, error);
  add_new_notes(runner_.notes(), result_.notes);
}

Timeline Trial::measure_arm(const Work& work, Timing stamps, std::string_view arm) {
  // So that the cache does not depend on which arm came before.
  if (work.calls > 0) runner_.warm_up({.calls = 1});
  return runner_.measure(work, stamps, arm);
}

void Trial::run_round(std::mt19937& order) {
  runner_.set_label(case_name(result_.item));
  if (!other_load_ && context_.backend.traits().sms == 0)
    other_load_.emplace(context_.backend.describe().cpu.cpus);
  RoundRuns runs;
  struct Run {
    const char* arm;
    Work work;
    Timing stamps;
    TimedRun* into;
  };
  std::vector<Run> arms = {{"serial", serial_, Timing::at_ends, &runs.serial}};
  const auto add = [&](const char* arm, const Work& work, TimedRun& into) {
    if (work.calls == 0 && work.messages.empty()) return;
    arms.push_back({arm, work, Timing::every_launch, &into});
    if (events_cost_) arms.push_back({arm, work, Timing::at_ends, &into});
  };
  add("compute", {.calls = overlap_.calls}, runs.compute);
  add("comm", {.messages = overlap_.messages, .path = overlap_.path}, runs.comm);
  add("overlap", overlap_, runs.overlap);

  std::ranges::shuffle(arms, order);
  for (const Run& run : arms) {
    const Timeline timeline = measure_arm(run.work, run.stamps, run.arm);
    if (run.stamps == Timing::every_launch) run.into->detailed = timeline;
    if (run.stamps == Timing::at_ends || !events_cost_) run.into->plain = timeline;
  }
  overlap_runs_.push_back(runs.overlap.detailed);
  Sample sample = reduce_round(runs, overlap_.messages);
  sample.launch_number = method_.launch_number;
  if (other_load_) sample.other_cores = other_load_->cores();
  if (!events_cost_) sample.stamped_overlap_us = kNone;  // there was one run, so nothing to compare
  result_.rounds.push_back(
      gather_samples(context_.group, sample, message_times(runs, overlap_.messages)));
}

BriefRun Trial::brief_run(Figure time) {
  const Work* const work = time == &Figures::serial_us ? &serial_ : &overlap_;
  return {estimate_of(figures_of(result_.rounds), time).median,
          [this, work, label = case_name(result_.item)] {
            runner_.set_label(label);
            runner_.warm_up(*work);
          },
          [this, work] { return measure_arm(*work, Timing::at_ends, "sustained"); }};
}

void Trial::finish() {
  const Case& item = result_.item;
  runner_.set_label(case_name(item));
  result_.timelines = gather_typical_runs(context_.group, overlap_runs_);
  // Only now, since launches stay slower in a process that CUPTI has once watched.
  if (method_.observe) result_.observed = observe(context_, runner_, overlap_);
  if (item.has_collective() && item.path == Path::direct && context_.backend.traits().sms > 0) {
    observe_nccl(context_, runner_, item, overlap_, result_.observed);
    add_new_notes(notes_on_path(item, result_.observed), result_.notes);
  }
  if (method_.check) check_outputs(false);
}

}  // namespace overlap
