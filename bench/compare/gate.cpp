#include "bench/compare/gate.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/compare/command.hpp"
#include "bench/compare/compare_metric.hpp"
#include "bench/page/page_file.hpp"
#include "bench/report/folder_page.hpp"
#include "bench/results/saved_run.hpp"
#include "harness/base/files.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/console.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

// A machine's slow spells can outlast two sets of launches.
constexpr int kSetsToFail = 3;

std::set<std::string> contests_of(const Plan& plan, const std::set<std::string>& names) {
  std::set<std::string> contests;
  // Not the plan's own cases, since fit-link may have made the sizes smaller.
  for (const Case& item : read_manifest(plan.settings.output).cases) {
    if (names.contains(case_name(item))) contests.insert(contest_name(item));
  }
  return contests;
}

/// How many of the sets a case's undisturbed starts amount to.
int quiet_sets(const RecordedRun& run, const std::string& name, int sets) {
  const auto found = std::ranges::find(
      run.cases, name, [](const RecordedCase& each) { return case_name(each.item); });
  if (found == run.cases.end() || found->rounds.empty()) return sets;
  const auto quiet = static_cast<int>(starts_of(found->rounds, kOverlapTime).size());
  return sets * quiet / found->starts;
}

/// The noisiest figure of a case, against a run just like it.
MetricChange against_itself(const RecordedCase& recorded, const Criteria& criteria) {
  MetricChange noisiest{.metric = kOverlapTime, .detectable = 0, .at_most = -1};
  for (const Figure metric : criteria.metrics) {
    const Launches starts = starts_of(recorded.rounds, metric);
    if (starts.empty()) continue;
    const MetricChange change =
        compare_starts(metric, {starts}, starts, {criteria.threshold, 1, criteria.limit()});
    if (change.at_most > noisiest.at_most) noisiest = change;
  }
  return noisiest;
}

/// Says what a gate could see against this run, and with `--launches auto`, improves on it.
class Recording : public Gate {
 public:
  std::set<std::string> due_again(const Plan& plan, int sets) const override {
    if (plan.settings.method.launches != kAutoLaunches || sets >= kMostSets) return {};
    std::set<std::string> noisy;
    for (const RecordedCase& each : read_recorded_run(plan.settings.output).cases) {
      if (each.was_disturbed ||
          against_itself(each, criteria_).detectable > 1.01 * criteria_.threshold)
        noisy.insert(each.saved_name);
    }
    if (!noisy.empty())
      print_notice(
          fmt::format("the starts differ in {}: measuring again", counted(noisy.size(), "case")));
    return contests_of(plan, noisy);
  }

  int conclude(const std::string& folder, int exit_code) const override {
    double detectable = 0;
    std::vector<std::string> faults;
    for (const RecordedRun& run : read_recorded_folder(folder).runs) {
      for (const RecordedCase& each : run.cases) {
        const MetricChange noisiest = against_itself(each, criteria_);
        if (each.rounds.empty()) continue;
        detectable =
            std::max({detectable, noisiest.detectable, unseen_drift(run.facts.backend, 1)});
        // An unchanged run passes only within the limit less one error, and needs 1.5 for itself.
        const bool is_noisy = 2.5 * std::log1p(noisiest.at_most) > std::log1p(criteria_.limit());
        if (each.was_disturbed)
          faults.push_back("other processes were using the cores during " + each.saved_name);
        else if (is_noisy)
          faults.push_back(fmt::format("{} of {} differs too much between starts",
                                       row_of(noisiest.metric).name, each.saved_name));
      }
    }
    if (!faults.empty()) {
      print_notice(fmt::format(
          "warning: this run is too noisy to gate on, in {}: {}. A gate will often say that it "
          "cannot judge. Record it again on an idle machine, with --launches auto and more "
          "--rounds",
          counted(faults.size(), "case"), faults.front()));
    } else if (detectable > 0 && exit_code == kExitDone) {
      print_notice(
          fmt::format("as a baseline, this run can show a regression of {:.0f}% or more. To gate a "
                      "change, run the same again with --baseline {} and a new -o",
                      100 * detectable, shell_word(folder)));
    }
    return exit_code;
  }

 private:
  Criteria criteria_;
};

class AgainstBaselines : public Gate {
 public:
  explicit AgainstBaselines(const Invocation& invocation)
      : paths_(invocation.flags.at("baseline").values),
        criteria_(criteria_of(invocation)),
        format_(invocation.settings.format),
        screen_(invocation.screen) {
    invocation.flags.at("baseline").explain_errors([&] {
      for (const std::string& path : paths_) {
        std::error_code ignored;  // a resumed run can be among the folders of a wildcard
        if (std::filesystem::equivalent(path, invocation.settings.output, ignored)) continue;
        std::ranges::move(read_recorded_folder(path).runs, std::back_inserter(runs_));
      }
    });
  }

  /// A slower machine would choose fewer calls, and so do other work.
  void prepare(Plan& plan) const override {
    const std::vector<RecordedRun> baselines = baselines_for(plan);
    std::map<std::string, int> chosen;
    for (const RecordedRun& run : baselines) {
      for (const auto& [key, calls] : run.pilot_calls) {
        if (chosen.try_emplace(key, calls).first->second != calls && !key.starts_with("repeats/")) {
          throw InputError(
              fmt::format("--baseline: {} chose {} calls, and another baseline {}. Give one of "
                          "them, or pin calls "
                          "in the config and record them again",
                          run.name, calls, chosen.at(key)));
        }
        plan.pilot_calls[key] = calls;
      }
    }
  }

  std::set<std::string> due_again(const Plan& plan, int sets) const override {
    if (sets >= kMostSets) return {};
    const RecordedRun now = read_recorded_run(plan.settings.output);
    std::set<std::string> open;
    for (const CaseChange& each : changes_in(now, plan)) {
      // One confirmed regression fails the gate, whatever the other cases would show.
      if (each.verdict == ChangeVerdict::slower && quiet_sets(now, each.name, sets) >= kSetsToFail)
        return {};
      const auto is_open = [&](const MetricChange& change) {
        return fails(change.verdict, criteria_) || change.leans_slower;
      };
      if (std::ranges::any_of(each.metrics, is_open)) open.insert(each.name);
    }
    std::set<std::string> names;
    for (const RecordedCase& each : now.cases) {
      if (open.contains(case_name(each.item))) names.insert(each.saved_name);
    }
    if (!names.empty())
      print_notice(fmt::format("{} failed or undecided, so the ranks will be started more times",
                               counted(names.size(), "case")));
    return contests_of(plan, names);
  }

  bool has_verdict() const override { return true; }

  int conclude(const std::string& folder, int exit_code) const override {
    std::vector<std::string> paths = paths_;
    paths.push_back(folder);
    const int verdict =
        compare_folders(paths, criteria_, format_, screen_,
                        [&](const Report& report) { return write_page(folder, report); });
    return verdict == kExitDone ? exit_code : verdict;
  }

 private:
  /// The run's own page would advise on overlap, and so look like a pass even after a failure.
  std::string write_page(const std::string& folder, const Report& report) const {
    std::vector<ShownFolder> shown;
    for (const std::string& path : paths_) {
      if (!std::filesystem::equivalent(path, folder)) shown.push_back(read_folder(path));
    }
    shown.push_back(read_folder(folder));
    const std::filesystem::path page = std::filesystem::path(folder) / kReportFile;
    replace_file(page, html_report(shown, report));
    return page;
  }

  std::vector<RecordedRun> baselines_for(const Plan& plan) const {
    std::vector<RecordedRun> alike;
    std::ranges::copy_if(runs_, std::back_inserter(alike), [&](const RecordedRun& run) {
      return run.facts.ranks == plan.settings.ranks;
    });
    return alike;
  }

  std::vector<CaseChange> changes_in(const RecordedRun& now, const Plan& plan) const {
    std::vector<RecordedRun> baselines = baselines_for(plan);
    if (baselines.empty()) return {};
    try {
      return compare_runs(std::move(baselines), now, criteria_).cases;
    } catch (const InputError&) {
      return {};  // the verdict says why, once the results are saved
    }
  }

  std::vector<std::string> paths_;
  Criteria criteria_;
  Format format_;
  Screen screen_;
  std::vector<RecordedRun> runs_;
};

}  // namespace

std::vector<Option> gate_options() {
  std::vector<Option> options = criteria_options();
  options.insert(
      options.begin(),
      {"baseline", "DIR...",
       "a CI gate: compare with these earlier result folders, measure again any case that is "
       "slower or in doubt, and exit 1 if one stays slower. --format may then be junit too"});
  return options;
}

std::unique_ptr<Gate> open_gate(const Invocation& invocation) {
  if (!invocation.flags.contains("baseline")) {
    for (const Option& option : criteria_options()) {
      if (invocation.flags.contains(option.name))
        throw InputError(fmt::format("--{} needs --baseline DIR", option.name));
    }
    if (invocation.settings.method.launches == 0) return std::make_unique<Gate>();
    return std::make_unique<Recording>();
  }
  if (launcher_placement()) {
    throw InputError(
        "--baseline starts the ranks several times, which it cannot do under mpirun or srun. On "
        "one host, leave the launcher out. On several, record three baselines, and use compare");
  }
  return std::make_unique<AgainstBaselines>(invocation);
}

}  // namespace overlap
