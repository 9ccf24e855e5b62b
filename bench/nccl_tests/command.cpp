#include <algorithm>

#include "bench/commands.hpp"
#include "bench/compare/with_logs.hpp"
#include "bench/nccl_tests/report.hpp"
#include "harness/base/text.hpp"
#include "harness/output/console.hpp"
#include "harness/output/render.hpp"
#include "harness/results/saved_run.hpp"

namespace overlap {
namespace {

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::vector<NcclTestsLog> read_logs(const std::vector<std::string>& paths) {
  std::vector<NcclTestsLog> logs;
  for (const std::string& path : paths) {
    if (!is_folder(path)) logs.push_back({printable(path), read_nccl_tests(path)});
  }
  return logs;
}

}  // namespace

int report_logs(const Invocation& invocation) {
  if (std::ranges::any_of(invocation.paths, is_folder))
    throw InputError(
        "report takes result folders or nccl-tests logs; to set one against the other, use "
        "compare");
  if (!invocation.settings.output.empty())
    throw InputError(
        "--output: an nccl-tests log makes no page; its report goes to standard output");
  if (!invocation.settings.timeline.empty())
    throw InputError("--timeline: an nccl-tests log holds no timeline");
  print_report(nccl_tests_report(read_logs(invocation.paths)), invocation.settings.format);
  return kExitDone;
}

int compare_with_log(const Invocation& invocation) {
  const Gate gate = gate_of(invocation);
  const std::vector<std::string>& paths = invocation.paths;
  const std::vector<NcclTestsLog> logs = read_logs(paths);
  const bool run_is_new = is_folder(paths.back());
  if (logs.size() + 1 != paths.size() || !(run_is_new || is_folder(paths.front())))
    throw InputError(
        "compare sets nccl-tests logs against one result folder: LOG... DIR, or DIR LOG...");
  const RecordedRun run = read_recorded_run(run_is_new ? paths.back() : paths.front());
  const Comparison comparison =
      compare_with_logs(logs, run, run_is_new ? Baseline::logs : Baseline::run, gate);

  std::vector<std::string> log_names;
  for (const NcclTestsLog& log : logs) log_names.push_back(log.name);
  const std::string heading = run_is_new ? run.name + " against " + join(log_names, ", ")
                                         : join(log_names, ", ") + " against " + run.name;
  return print_comparison(comparison, gate, run.facts, heading, invocation.settings.format);
}

}  // namespace overlap
