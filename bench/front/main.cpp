#include <thread>

#include "bench/front/commands.hpp"
#include "harness/ranks/launcher.hpp"
#include "harness/report/console.hpp"

namespace overlap {
namespace {

int dispatch(const std::vector<std::string>& arguments) {
  const Invocation invocation = parse_command_line(arguments);
  if (!invocation.reply.empty()) {
    print_result(invocation.reply);
    return kExitDone;
  }
  if (invocation.command == Command::compare) return compare_command(invocation);
  if (invocation.command == Command::report) return report_command(invocation);
  Plan plan{.command = invocation.command,
            .command_line = "overlap-bench",
            .settings = invocation.settings};
  for (const std::string& argument : arguments) plan.command_line += " " + shell_word(argument);
  return invocation.command == Command::run ? run_command(invocation, plan)
                                            : doctor_command(invocation, plan);
}

/// Under a launcher every rank tends to meet the same error. The others give rank 0 time to report
/// it and end the job, and speak only if that does not happen.
int report(const std::exception& error, int exit_code) {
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
    return overlap::report(error, overlap::kExitBadInput);
  } catch (const std::exception& error) {
    return overlap::report(error, overlap::kExitRunFailed);
  }
}
