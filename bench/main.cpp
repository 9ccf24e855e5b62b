#include <new>
#include <thread>

#include "bench/commands/commands.hpp"
#include "bench/compare/command.hpp"
#include "bench/compare/gate.hpp"
#include "bench/report/folder_reports.hpp"
#include "bench/run/command.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/console.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

int dispatch(const std::vector<std::string>& arguments) {
  if (arguments.size() > 1 && arguments[0] == kKeepRank)
    return keep_rank({arguments.begin() + 1, arguments.end()}, print_notice);
  Commands commands;
  const auto add = [&](const char* purpose, const Commands& group) {
    for (const Command& command : group) {
      Command& added = commands.emplace_back(command);
      added.purpose = purpose;
      added.options.push_back({.name = "verbose",
                               .value_name = "",
                               .help = "print every table and note, not only the answer"});
    }
  };
  add("Measure this box", {run_command(publish_parts, {gate_options(), open_gate}),
                           explain_command(), tune_command(), doctor_command()});
  add("Read results", {report_command(), compare_command()});
  add("Study a job, with no GPU", {trace_command(), predict_command(), buckets_command()});
  const Invocation invocation = parse_command_line(arguments, commands);
  if (invocation.command != nullptr) return invocation.command->run(invocation);
  print_result(invocation.reply);
  return kExitDone;
}

/// Under a launcher every rank tends to meet the same error. The others give rank 0 time to report
/// it and end the job, and speak only if that does not happen.
int end_with(const std::exception& error, int exit_code) {
  const auto placement = launcher_placement();
  if (placement && placement->rank != 0) std::this_thread::sleep_for(std::chrono::seconds(3));
  print_notice(error.what());
  return exit_code;
}

}  // namespace
}  // namespace overlap

int main(int argc, char** argv) {
  try {
    return overlap::dispatch({argv + 1, argv + argc});
  } catch (const overlap::InputError& error) {
    return overlap::end_with(error, overlap::kExitBadInput);
  } catch (const std::bad_alloc&) {
    return overlap::end_with(
        std::runtime_error("out of memory: the input is too large for what this process may use"),
        overlap::kExitRunFailed);
  } catch (const std::exception& error) {
    return overlap::end_with(error, overlap::kExitRunFailed);
  }
}
