#include "bench/worker.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include <csignal>
#include "bench/report/folder_reports.hpp"
#include "bench/session/procedures.hpp"
#include "bench/session/session.hpp"
#include "harness/base/files.hpp"
#include "harness/output/console.hpp"
#include "harness/plan/wire.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void report_failure(const std::string& what) {
  print_notice(fmt::format("rank {} on {}: {}", launcher_placement().value_or(Placement{}).rank,
                           host_name(), what));
}

void report_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) report_failure(warning);
}

[[noreturn]] void end_at_deadline(const std::string& what, bool is_python) {
  report_failure(what);
  if (is_python) std::raise(SIGUSR2);  // python_rank.py prints where its threads are
  // The rank that is really stuck times out at about the same moment, and has the most to say.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  std::_Exit(kExitRunFailed);
}

Machine survey(const Group& group, const Backend& backend,
               std::map<std::string, std::string> environment, const PythonRank* python) {
  RankInfo mine = backend.describe();
  mine.rank = group.rank();
  mine.host = host_name();
  mine.environment = std::move(environment);
  mine.versions["mpi"] = Group::library_version();
  mine.versions["overlap_bench"] = OVERLAP_VERSION;
  if (python != nullptr) {
    for (const std::string& each : split(python->versions, ','))
      mine.versions[each.substr(0, each.find('='))] = each.substr(each.find('=') + 1);
  }
  Machine machine;
  for (const std::string& text : group.all_gather(to_wire(mine)))
    machine.push_back(rank_from_wire(text));
  return machine;
}

Report publish(const ReportedRun& run) {
  Report report = result_report(run);
  write_reports(run.name, run, report);
  report.page = std::filesystem::path(run.name) / kReportFile;
  return report;
}

template <FitPlan Fit, void (*Measure)(Session&)>
int in_session(const RankContext& context, const Plan& plan, const Machine& machine) {
  Session session(context, plan, machine);
  if (const int refusal = session.open(Fit)) return refusal;
  Measure(session);
  if (const std::size_t timeouts = context.backend.streams().gate_timeouts()) {
    report_failure(fmt::format(
        "the start gate timed out in {}, which all ranks repeated: a launch waited for the GPU, or "
        "a host stalled",
        counted(timeouts, "run")));
  }
  return session.report(publish);
}

/// The ranks' part of a command.
struct Procedure {
  std::string_view command;
  int (*run)(const RankContext&, const Plan&, const Machine&);
  bool traces_transport = false;
};

constexpr Procedure kProcedures[] = {
    {"run", in_session<fit_sizes, measure_sweep>},
    {"explain", in_session<fit_sizes, measure_causes>},
    {"tune", in_session<fit_candidates, measure_settings>},
    {"doctor", run_doctor, true},
};

int run_plan(const Group& group, LoadedBackend& loaded, const Plan& plan,
             const PythonRank* python) {
  const auto* const procedure = std::ranges::find(kProcedures, plan.command, &Procedure::command);
  if (procedure == std::end(kProcedures)) throw RunError("this worker cannot " + plan.command);
  const bool captures_collectives = std::ranges::any_of(plan.cases, [](const Case& item) {
    return item.launch == LaunchMode::graph && item.has_collective();
  });
  // Before the environment is recorded, since the results then hold only with what it sets.
  if (captures_collectives && !plan.env.contains("NCCL_GRAPH_REGISTER"))
    loaded.backend->expect_graphs();
  auto environment = recorded_environment();
  loaded.backend->trace_transport(procedure->traces_transport);
  const Machine machine = survey(group, *loaded.backend, std::move(environment), python);
  return procedure->run({group, *loaded.backend, loaded.kernels}, plan, machine);
}

int serve(Watchdog& watchdog, const Plan& own_plan, LoadBackend load_backend,
          const PythonRank* python) {
  const Group group(watchdog);
  LoadedBackend loaded;  // outside the try: after a failure, its destructors could wait for ever
  try {
    // Hosts could see different files, and ranks with different plans would hang.
    const Plan plan = plan_from_wire(group.broadcast(to_wire(own_plan)));
    watchdog.begin("setting up the back end");
    loaded = load_backend(group, {own_plan.kernel_files, python, group.rank(), group.size()});
    const bool wants_warnings = lower(environment_value("NCCL_DEBUG")) == "warn";
    const int exit_code = run_plan(group, loaded, plan, python);
    if (exit_code == kExitRunFailed || wants_warnings) report_warnings(watchdog.warnings());
    watchdog.begin("shutting down");
    group.meet();
    loaded.kernels = {};
    loaded.backend.reset();
    group.finish();
    return exit_code;
  } catch (const std::exception& error) {
    report_warnings(watchdog.warnings());
    report_failure(fmt::format("{} (while {})", error.what(), watchdog.phase()));
    watchdog.begin("ending after that failure");
    watchdog.set_timeout(5);
    if (loaded.backend) loaded.backend->abandon();
    group.abort(kExitRunFailed);
  }
}

}  // namespace

int worker_main(const std::vector<std::string>& arguments, LoadBackend load_backend,
                const PythonRank* python) {
  if (arguments.size() != 2 || arguments[0] != "--plan") {
    print_notice("this program is started by overlap-bench; run that instead");
    return kExitBadInput;
  }
  try {
    const Plan plan = plan_from_wire(read_text_file(arguments[1], kGiB));
    if (!plan.roll_path.empty()) std::ofstream(plan.roll_path, std::ios::app) << '+';
    reserve_standard_output(plan.report_path);
    Watchdog watchdog(plan.settings.timeout_s, [python](const std::string& what) {
      end_at_deadline(what, python != nullptr);
    });
    return serve(watchdog, plan, load_backend, python);
  } catch (const std::exception& error) {
    report_failure(error.what());
    return kExitRunFailed;
  }
}

}  // namespace overlap
