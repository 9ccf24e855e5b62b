#include "bench/session/session.hpp"

#include <fmt/format.h>
#include <utility>

#include "bench/results/chrome_trace.hpp"
#include "bench/session/fitness.hpp"
#include "bench/session/replay.hpp"
#include "harness/base/files.hpp"
#include "harness/cases/axes.hpp"
#include "harness/cases/variables.hpp"
#include "harness/measure/calibration.hpp"
#include "harness/measure/observe.hpp"
#include "harness/plan/wire.hpp"

namespace overlap {
namespace {

constexpr Bytes kStep = 4;

/// The most by which every size can be divided, and stay a whole number of kibibytes.
Bytes largest_divisor(const std::vector<Case>& sending) {
  Bytes divisor = 1;
  while (std::ranges::all_of(sending, [&](const Case& item) {
    return item.size % (divisor * kStep * kKiB) == 0 && item.total % (divisor * kStep * kKiB) == 0;
  })) {
    divisor *= kStep;
  }
  return divisor;
}

/// From small to large, so that the pilot itself is short on any link.
Bytes divisor_for_link(const RankContext& context, const std::vector<Case>& sending,
                       double limit_us) {
  const Case& largest = *std::ranges::max_element(sending, {}, &Case::total);
  Bytes divisor = largest_divisor(sending);
  try {
    while (divisor > 1 &&
           time_one_collective(context, largest, largest.total / (divisor / kStep)) <= limit_us)
      divisor /= kStep;
  } catch (const Unsupported&) {
    return 1;  // the case itself will give the reason
  }
  return divisor;
}

/// As the user's shell had it. A swept variable belongs to its cases, and not to the machine.
Machine without_swept_variables(Machine machine, const Variables& replaced) {
  for (RankInfo& rank : machine) {
    for (const auto& [name, value] : replaced) {
      rank.environment.erase(name);
      if (value) rank.environment[name] = safe_value(name, *value);
    }
  }
  return machine;
}

/// Of these processes' own cases. Returns whether there was any.
bool report_wrong_data(const std::vector<Summary>& summaries, const Variables& env) {
  bool found = false;
  for (const Summary& summary : summaries) {
    if (summary.status != Status::failed || summary.item.env != env) continue;
    print_notice(fmt::format("{} failed: {}", case_name(summary.item), summary.reason));
    found = true;
  }
  return found;
}

void move_to_details(Report& report, const std::vector<std::string>& notes) {
  for (Block& block : report.blocks) {
    if (block.part == Part::summary && std::ranges::count(notes, block.text) > 0)
      block.part = Part::details;
  }
}

}  // namespace

std::string fit_sizes(const RankContext& context, const Machine& /*machine*/,
                      const std::vector<Case>& saved, Plan& plan) {
  std::vector<Case> sending;
  std::ranges::copy_if(plan.cases, std::back_inserter(sending), [](const Case& item) {
    return item.has_collective() && item.total > 0;  // a training step has no sizes to fit
  });
  if (plan.settings.fit_link_us == 0 || sending.empty()) return "";
  const auto earlier = std::ranges::find_if(saved, &Case::has_collective);
  const Bytes divisor = earlier == saved.end()
                            ? divisor_for_link(context, sending, plan.settings.fit_link_us)
                            : sending.front().total / std::max<Bytes>(1, earlier->total);
  if (divisor <= 1) return "";
  for (Case& item : plan.cases) {
    if (!item.has_collective()) continue;
    item.size /= divisor;
    item.total /= divisor;
  }
  return fmt::format(
      "The link is slow, so the sizes and totals are 1/{} of those asked for: a larger "
      "total would take over {}. --fit-link off keeps them.",
      divisor, format_short_time(plan.settings.fit_link_us));
}

/// Prints the warnings that bear on measuring, adds them to `notes`, and returns the exit code of
/// one that forbids it. Every rank reaches the same answer, from the same facts.
int Session::check_fitness(std::vector<std::string>& notes) const {
  const BackendKind backend = plan.settings.backend;
  const bool has_tensor_parallelism =
      std::ranges::any_of(plan.cases, [](const Case& item) { return item.parallelism.tensor > 1; });
  const bool is_first_start =
      plan.launch_number == 0 && (plan.cases.empty() || plan.env == plan.cases.front().env);
  for (const auto& [findings, exit_code] :
       {std::pair(review_environment(machine_, backend), kExitBadInput),
        {review_what_bears_on_times(machine_, backend), kExitRunFailed}}) {
    for (const Finding& finding : findings) {
      const bool asked_for = plan.env.contains(finding.variable) ||
                             (finding.variable == kConnections && has_tensor_parallelism);
      if (finding.level != Level::failed && (finding.level != Level::warning || asked_for))
        continue;
      const std::string text = fmt::format("{}; {}", finding.detail, finding.remedy);
      if (leads() && (is_first_start || finding.level == Level::failed))
        print_notice(finding.level == Level::failed ? text : "warning: " + text);
      if (finding.level == Level::failed) return exit_code;
      notes.push_back(fmt::format("Warning: {}.", finding.detail));
    }
  }
  return kExitDone;
}

int Session::open(FitPlan fit) {
  if (const int refusal = check_fitness(plan.notes)) return refusal;
  context.group.watchdog().begin("connecting the ranks");
  context.backend.connect();
  const std::vector<Case> earlier = cases_being_resumed();
  if (const std::string note = earlier == plan.cases ? "" : fit(context, machine_, earlier, plan);
      !note.empty()) {
    if (leads() && !plan.resume) print_notice(note);
    plan.notes.push_back(note);
  }
  return open_folder();
}

int Session::open_folder() {
  Manifest manifest = make_manifest(plan, without_swept_variables(machine_, plan.replaced_env));
  context.group.watchdog().begin("opening " + plan.settings.output);
  bool refused = false;
  try {
    if (leads()) folder_.emplace(plan.settings.output, std::move(manifest), plan.resume);
  } catch (const InputError& error) {
    print_notice(error.what());
    refused = true;
  }
  if (context.group.any(refused)) return kExitBadInput;
  restore_pilots();
  return kExitDone;
}

std::vector<Case> Session::cases_being_resumed() const {
  if (!plan.resume) return {};
  Plan earlier;
  try {
    if (leads()) earlier.cases = read_manifest(plan.settings.output).cases;
  } catch (const InputError&) {
    earlier.cases.clear();  // opening the folder will say why
  }
  return plan_from_wire(context.group.broadcast(to_wire(earlier))).cases;
}

void Session::restore_pilots() {
  std::vector<std::string> lines;
  if (folder_) {
    for (const auto& [key, calls] : folder_->manifest().pilot_calls)
      lines.push_back(fmt::format("{} {}", key, calls));
  }
  for (const std::string& line : split(context.group.broadcast(join(lines, "\n")), '\n')) {
    // A kernel's own text can hold spaces too.
    if (const auto space = line.rfind(' '); space != line.npos)
      pilots_[line.substr(0, space)] = std::stoi(line.substr(space));
  }
}

std::vector<Case> Session::due_cases() const {
  Plan due;
  if (folder_) {
    std::map<std::string, int> next_launch;  // -1 for none
    for (const Summary& each : folder_->summaries())
      next_launch[case_name(each.item)] =
          each.stage == Stage::partial ? static_cast<int>(each.launches()) : -1;
    std::ranges::copy_if(plan.cases, std::back_inserter(due.cases), [&](const Case& item) {
      return item.env == plan.env && next_launch[case_name(item)] == plan.launch_number;
    });
  }
  return plan_from_wire(context.group.broadcast(to_wire(due))).cases;
}

std::optional<Session> Session::inner_run(const std::string& name,
                                          const std::vector<Case>& cases) const {
  Plan inner = plan;
  inner.command = name_of(ResultKind::sweep);
  inner.cases = cases;
  inner.notes.clear();
  inner.settings.output = std::filesystem::path(plan.settings.output) / name;
  inner.resume = leads() && holds_inner_run(inner.settings.output);
  std::optional<Session> session(std::in_place, context, inner, machine_);
  session->said_how_long_ = session->warned_of_budget_ = true;
  if (session->open_folder() != kExitDone) session.reset();
  return session;
}

bool Session::has_results() const {
  return context.group.any(folder_ && !folder_->summaries().empty());
}

std::vector<Measurement> Session::measure(const std::string& name, const std::vector<Case>& cases,
                                          const Method& method, ProgressLine& progress) {
  if (leads()) progress.begin_series(name, cases.size());
  const RaceListener listener{[&](const RoundReport& round) {
    if (!leads()) return;
    if (pilots_.size() != folder_->manifest().pilot_calls.size()) folder_->keep_pilots(pilots_);
    // A first look, or one launch of several, is no guide to the whole.
    if (round.done == 1 && method.rounds == plan.settings.method.rounds &&
        method.least_rounds == kLeastRounds)
      say_how_long(cases.front(), round, progress.cases_left());
    progress.on_round(round.done, round.expected);
  }};
  std::vector<Measurement> results;
  if (cases.front().family() == SchemeFamily::release) {
    results = race_kernels(context, cases, method, pilots_, listener);
  } else {
    results = measure_steps(cases, method, listener, false);
  }
  if (leads()) progress.end_series();
  return results;
}

std::vector<Measurement> Session::measure_steps(const std::vector<Case>& cases,
                                                const Method& method, const RaceListener& listener,
                                                bool searches) {
  ReplayedSteps steps = race_steps(context, plan, cases, method, listener, searches);
  amend_manifest([&](Manifest& manifest) {
    if (manifest.layer_us.empty()) manifest.layer_us = steps.layer_us;
    if (manifest.findings.empty()) manifest.findings = steps.notes;
  });
  return std::move(steps.cases);
}

void Session::say_how_long(const Case& item, const RoundReport& first, std::size_t cases_left) {
  const Method& method = plan.settings.method;
  const double least_s = kLeastRounds * first.case_s;
  if (!std::exchange(said_how_long_, true) && first.expected > 1) {
    const double all_s = static_cast<double>(cases_left) * first.expected * first.case_s;
    const bool may_end_early = method.rounds == 0 && first.expected > kLeastRounds;
    print_notice(fmt::format("{} should take about {}{}", counted(cases_left, "case"),
                             format_wait(all_s),
                             may_end_early ? ", or less if the intervals narrow early" : ""));
  }
  if (method.rounds == 0 && least_s > method.budget_s && !std::exchange(warned_of_budget_, true)) {
    const char* const less_work = plan.settings.fit_link_us > 0
                                      ? "lower --total or --calls"
                                      : "lower --total or --calls, or try --fit-link 20ms";
    print_notice(fmt::format(
        "warning: the 10 rounds that a verdict needs take about {} a case, and will run although "
        "--budget is {}; {}",
        format_time(1e6 * least_s), format_time(1e6 * method.budget_s),
        item.is_chain() ? "a smaller chain takes less" : less_work));
  }
}

void Session::amend_manifest(const std::function<void(Manifest&)>& change) {
  if (folder_) folder_->amend_manifest(change);
}

void Session::save(std::vector<Measurement> results, int launches) {
  context.group.watchdog().begin("saving " + series_name(results.front().item));
  const std::vector<std::string> transports = transports_of_all(context);
  if (!folder_) return;
  ResultFolder& folder = *folder_;
  if (!std::ranges::includes(folder.manifest().transports, transports)) {
    folder.amend_manifest([&](Manifest& manifest) {
      manifest.transports.insert(transports.begin(), transports.end());
    });
  }
  for (Measurement& result : results) {
    std::ranges::copy(idle_settings(result.item, plan.settings.backend),
                      std::back_inserter(result.notes));
    if (result.status == Status::ok && result.stage == Stage::final &&
        (plan.launch_number + 1) % launches != 0)
      result.stage = Stage::partial;
  }
  folder.add(results);
}

ReportedRun Session::saved() const {
  if (!folder_) throw std::logic_error("only the leader has the results");
  return {plan.settings.output, folder_->manifest(), folder_->summaries()};
}

void Session::finish() {
  if (folder_) folder_->finish();
}

int Session::report(Report (*publish)(const ReportedRun&)) {
  context.group.watchdog().begin("writing the report");
  bool failed = false;
  if (folder_) {
    finish();
    ReportedRun run = saved();
    run.remedies = read_remedies(run.name);
    Report report = publish(run);
    if (plan.live_progress)
      move_to_details(report, plan.notes);  // they are on the terminal already
    if (!plan.settings.timeline.empty()) replace_file(plan.settings.timeline, chrome_trace(run));
    failed = report_wrong_data(run.summaries, plan.env);
    if (run.remedies && report_wrong_data(run.remedies->summaries, plan.env)) failed = true;
    // A sweep goes on past a case that cannot run, but these have no answer without theirs.
    const bool none_ran = std::ranges::all_of(
        run.summaries, [](const Summary& each) { return each.status == Status::skipped; });
    if (run.manifest.kind != ResultKind::sweep && none_ran) {
      print_notice(fmt::format("{} cannot run here: {}", case_name(run.summaries.front().item),
                               run.summaries.front().reason));
      failed = true;
    }
    if (plan.report_path.empty()) {
      // Open MPI 5's mpirun mixes the two streams if both have text waiting, so the report comes
      // last, and after a pause.
      print_notice("results are in " + plan.settings.output);
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    print_report(report, plan.settings.format, plan.screen);
  }
  return context.group.any(failed) ? kExitRunFailed : kExitDone;
}

}  // namespace overlap
