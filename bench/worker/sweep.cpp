#include <fmt/format.h>

#include "bench/worker/worker.hpp"
#include "harness/analysis/checkup.hpp"
#include "harness/core/axes.hpp"
#include "harness/measure/series.hpp"
#include "harness/report/console.hpp"
#include "harness/report/html_report.hpp"
#include "harness/report/report.hpp"
#include "harness/results/result_folder.hpp"

namespace overlap {
namespace {

/// Prints the warnings that bear on a sweep, adds them to `notes`, and returns the exit code of one
/// that forbids it. Every rank reaches the same answer, from the same facts.
int check_fitness(const Group& group, const Machine& machine, BackendKind backend,
                  std::vector<std::string>& notes) {
  Findings findings = review_environment(machine, backend);
  for (const Finding& finding : review_hardware(machine, backend)) {
    if (finding.check == "devices" || finding.check == "other-processes")
      findings.push_back(finding);
  }
  for (const Finding& finding : findings) {
    if (finding.level != Level::failed && finding.level != Level::warning) continue;
    const std::string text = fmt::format("{}; {}", finding.detail, finding.remedy);
    if (group.is_leader()) print_notice(finding.level == Level::failed ? text : "warning: " + text);
    if (finding.level == Level::failed)
      return finding.check == "environment" ? kExitBadInput : kExitRunFailed;
    notes.push_back(fmt::format("Warning: {}.", finding.detail));
  }
  return kExitDone;
}

/// The leader alone has the folder, the progress line and the report.
class Sweep {
 public:
  Sweep(const Bench& bench, const Plan& plan) : bench_(bench), group_(bench.group), plan_(plan) {}

  bool open_folder(const Machine& machine) {
    group_.watchdog().begin("opening " + plan_.settings.output);
    bool refused = false;
    try {
      if (group_.is_leader())
        folder_.emplace(plan_.settings.output, make_manifest(plan_, machine), plan_.resume);
    } catch (const InputError& error) {
      print_notice(error.what());
      refused = true;
    }
    return !group_.any(refused);
  }

  void measure() {
    PilotCalls pilots = saved_pilots();
    const std::vector<Case> cases = unfinished_cases();
    ProgressLine progress(plan_.cases.size() - cases.size(), plan_.cases.size(),
                          plan_.live_progress);
    for (const std::vector<Case>& series : group_by_series(cases)) {
      if (folder_) progress.begin_series(series_name(series.front()), series.size());
      auto results = measure_series(bench_, series, plan_.settings.method, pilots,
                                    [&](int done, int expected) {
                                      if (!folder_) return;
                                      folder_->record_pilots(pilots);
                                      progress.on_round(done, expected);
                                    });
      group_.watchdog().begin("saving " + series_name(series.front()));
      const std::vector<std::string> transports = transports_of_all(bench_);
      if (!folder_) continue;
      folder_->record_transports(transports);
      for (Measurement& result : results) {
        std::ranges::copy(idle_settings(result.item, plan_.settings.backend),
                          std::back_inserter(result.notes));
      }
      folder_->record_pilots(pilots);
      folder_->add(results);
      progress.end_series();
    }
  }

  int report() {
    group_.watchdog().begin("writing the report");
    bool failed = false;
    if (folder_) {
      folder_->finish();
      const std::filesystem::path path = plan_.settings.output;
      replace_file(path / kReportFile,
                   html_report({{path, folder_->manifest(), folder_->summaries()}}));
      for (const Summary& summary : folder_->summaries()) {
        if (summary.status != Status::failed) continue;
        print_notice(fmt::format("{} failed: {}", case_name(summary.item), summary.reason));
        failed = true;
      }
      if (plan_.report_path.empty()) {
        // Open MPI 5's mpirun mixes the two streams if both have text waiting, so the report comes
        // last, and after a pause.
        print_notice("results are in " + plan_.settings.output);
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
      }
      print_result(sweep_report(folder_->summaries(), folder_->facts(),
                                notes_of(folder_->manifest(), folder_->summaries().size()),
                                plan_.settings.format));
    }
    return group_.any(failed) ? kExitRunFailed : kExitDone;
  }

 private:
  PilotCalls saved_pilots() const {
    std::vector<std::string> lines;
    if (folder_) {
      for (const auto& [key, calls] : folder_->manifest().pilot_calls)
        lines.push_back(fmt::format("{} {}", key, calls));
    }
    PilotCalls pilots;
    for (const std::string& line : split(group_.broadcast(join(lines, "\n")), '\n')) {
      if (const auto words = split(line, ' '); words.size() == 2)
        pilots[words[0]] = std::stoi(words[1]);
    }
    return pilots;
  }

  std::vector<Case> unfinished_cases() const {
    std::string names = "\n";
    if (folder_) {
      for (const Summary& summary : folder_->summaries()) names += case_name(summary.item) + "\n";
    }
    names = group_.broadcast(names);
    std::vector<Case> cases = plan_.cases;
    std::erase_if(cases, [&](const Case& item) {
      return names.find("\n" + case_name(item) + "\n") != std::string::npos;
    });
    return cases;
  }

  Bench bench_;
  const Group& group_;
  const Plan& plan_;
  std::optional<ResultFolder> folder_;
};

}  // namespace

int run_sweep(const Bench& bench, const Plan& plan, const Machine& machine) {
  if (bench.group.is_leader()) {
    for (const std::string& note : plan.notes) print_notice(note);
  }
  Plan noted = plan;
  if (const int refusal = check_fitness(bench.group, machine, plan.settings.backend, noted.notes))
    return refusal;
  bench.group.watchdog().begin("connecting the ranks");
  bench.backend.connect();
  Sweep sweep(bench, noted);
  if (!sweep.open_folder(machine)) return kExitBadInput;
  sweep.measure();
  return sweep.report();
}

}  // namespace overlap
