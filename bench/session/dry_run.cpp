#include "bench/session/dry_run.hpp"

#include <fmt/format.h>
#include <set>

#include "bench/results/summary_table.hpp"
#include "bench/session/variable_warnings.hpp"
#include "bench/session/workers.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

/// The variables that a run would set, and where it would write.
std::vector<std::string> effects_of(const Plan& plan) {
  std::set<std::string> changes;
  for (const Case& item : plan.cases) {
    for (const auto& [name, value] : item.env)
      changes.insert(value ? fmt::format("It would set {}={}", name, *value)
                           : "It would unset " + name);
  }
  std::vector<std::string> effects(changes.begin(), changes.end());
  if (!changes.empty()) {
    effects.emplace_back(
        "Variables can make NCCL load a library or write a file, so trust a config like a script.");
  }
  for (const auto& [typed, file] : plan.kernel_files)
    effects.push_back("It would run the code in " + file);
  if (!plan.settings.output.empty())
    effects.push_back("It would write its results to " + plan.settings.output);
  if (!plan.settings.timeline.empty())
    effects.push_back("It would write a timeline to " + plan.settings.timeline);
  return effects;
}

/// What a run's length follows from. Only the run itself can show how long a round takes.
struct Effort {
  std::size_t cases = 0;
  std::size_t starts = 0;  // of the ranks
  double budgets_s = 0;    // that it may use up
  std::size_t rounds = 0;  // that no budget limits
  double overhead_s = 0;   // to start the ranks and to set up the cases

  double seconds() const { return rounds > 0 ? kNone : budgets_s + overhead_s; }
};

// Rough figures. The one for GPUs is a guess at CUDA's and NCCL's start on a box of eight.
constexpr double kHostStartSeconds = 1.5, kCudaStartSeconds = 10, kSetUpSeconds = 0.3;
// explain measures the real case, four loads and a control, and then about as many remedies.
constexpr std::size_t kExplainedCases = 10;

void add_effort(const Plan& plan, Effort& effort) {
  const Method& method = plan.settings.method;
  const bool searches = plan.command == "tune";
  std::size_t set_ups = 0;
  int most_launches = 1;
  for (const std::vector<Case>& contest :
       searches ? std::vector(1, plan.cases) : group_by_contest(plan.cases)) {
    const int launches = launches_for(contest, plan);
    most_launches = std::max(most_launches, launches);
    set_ups += contest.size() * static_cast<std::size_t>(searches ? 1 : launches);
  }
  const std::size_t measured = plan.command == "explain" ? kExplainedCases : plan.cases.size();
  if (plan.command == "explain") set_ups += measured;
  if (searches ? method.budget_s == 0 : method.rounds > 0)
    effort.rounds +=
        measured * static_cast<std::size_t>(method.rounds > 0 ? method.rounds : kLeastRounds);
  else
    effort.budgets_s += method.budget_s * static_cast<double>(searches ? 1 : measured);

  const std::size_t starts =
      environments_of(plan.cases).size() * static_cast<std::size_t>(most_launches);
  const double start_s =
      plan.settings.backend == BackendKind::cuda ? kCudaStartSeconds : kHostStartSeconds;
  effort.cases += plan.cases.size();
  effort.starts += starts;
  effort.overhead_s +=
      start_s * static_cast<double>(starts) + kSetUpSeconds * static_cast<double>(set_ups);
}

/// "in about 3 min", or "in 180 rounds" where no budget sets the time.
std::string length_text(const Effort& effort, const Plan& plan) {
  if (effort.rounds == 0) return "in about " + format_wait(effort.seconds());
  return fmt::format("in {}{}", plan.command == "run" ? "" : "roughly ",
                     counted(effort.rounds, "round"));
}

/// What the estimate rests on, and what can upset it.
std::vector<std::string> conditions_of(const Effort& effort, const Plan& plan) {
  constexpr double kExampleRoundSeconds = 0.2;
  const std::string budget = format_wait(plan.settings.method.budget_s);
  std::vector<std::string> lines;
  if (effort.rounds > 0) {
    lines.push_back(
        fmt::format("No --budget limits it, and only a run can show how long a round takes. At {} "
                    "s a round, it would take about {}.",
                    kExampleRoundSeconds,
                    format_wait(effort.overhead_s +
                                kExampleRoundSeconds * static_cast<double>(effort.rounds))));
  } else if (plan.command == "tune") {
    lines.push_back(fmt::format(
        "The search has a --budget of {}. It ends sooner if a winner is clear early. It takes "
        "longer if a step is slow, since the fastest few settings are always measured {} times.",
        budget, kLeastRounds));
  } else {
    lines.push_back(fmt::format(
        "Each case has a --budget of {}{}. It ends sooner if the times are steady, and later if {} "
        "rounds take longer than that.",
        budget,
        plan.command == "explain"
            ? fmt::format(", and explain measures about {} loads and fixes", kExplainedCases)
            : "",
        kLeastRounds));
  }
  if (plan.command == "explain" && plan.cases.size() > 1)
    lines.emplace_back("Only the case whose compute loses the most time is explained.");
  if (effort.starts > 1)
    lines.push_back(fmt::format("That includes starting the ranks {} times.", effort.starts));
  if (plan.restarts) {
    lines.push_back(
        fmt::format("For a gate or its baseline, noisy cases are measured again, so it can take up "
                    "to {} times as long.",
                    kMostSets));
  }
  return lines;
}

Report listing_of(const Plan& plan) {
  const Settings& settings = plan.settings;
  const std::vector<std::string> effects = effects_of(plan);
  Report report;
  report.heading(fmt::format("{} for the {} back end with {}", counted(plan.cases.size(), "case"),
                             name_of(settings.backend),
                             counted(static_cast<std::size_t>(settings.ranks), "rank")));
  for (const Case& item : plan.cases) {
    report.item(case_name(item));
    report.rows.add(case_row(item, item.calls, {settings.backend, settings.ranks}));
  }
  report.section("Besides measuring", effects);
  report.section("Notes", plan.notes);
  report.fields = {{"notes", plan.notes}, {"effects", effects}, {"cases", report.rows}};
  report.asides = plan.notes;
  report.asides.insert(report.asides.end(), effects.begin(), effects.end());
  return report;
}

Report listing_of_each(const std::vector<Plan>& plans) {
  Report all;
  Value::List runs;
  for (const Plan& plan : plans) {
    const Report part = listing_of(plan);
    all.append(part);
    all.rows.append(part.rows);
    all.asides = part.asides;
    runs.emplace_back(part.fields);
  }
  all.fields = {{"cases", all.rows}, {"runs", runs}};
  return all;
}

}  // namespace

Report dry_run_report(const std::vector<Plan>& plans) {
  const Plan& first = plans.front();
  Report report = plans.size() == 1 ? listing_of(first) : listing_of_each(plans);
  Effort effort;
  for (const Plan& plan : plans) add_effort(plan, effort);
  const std::vector<std::string> warnings = variable_warnings(first);

  report.begin(Part::answer);
  report.verdict(fmt::format("This would measure {} {}.", counted(effort.cases, "case"),
                             length_text(effort, first)),
                 warnings.empty() ? Tone::fine : Tone::act);
  report.items(conditions_of(effort, first));
  // Not Report::warning, which would come before the list and scroll away.
  for (const std::string& warning : warnings) {
    report.item("Warning: " + warning);
    report.asides.push_back("warning: " + warning);
  }
  report.add_fields(
      {{"estimated_seconds", Cell::number(effort.seconds(), 0)}, {"warnings", warnings}});
  return report;
}

}  // namespace overlap
