#include <algorithm>
#include <filesystem>
#include <new>
#include <thread>

#include "bench/commands.hpp"
#include "harness/output/console.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

int dispatch(const std::vector<std::string>& arguments) {
  const Invocation invocation = parse_command_line(
      arguments,
      {buckets_spec(), predict_spec(), trace_spec(), compare_spec(), report_spec(), doctor_spec()});
  if (!invocation.reply.empty()) {
    print_result(invocation.reply);
    return kExitDone;
  }
  const bool has_log = std::ranges::any_of(invocation.paths, [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored);
  });
  switch (invocation.command) {
    case Command::buckets: return buckets_command(invocation);
    case Command::predict: return predict_command(invocation);
    case Command::trace: return trace_command(invocation);
    case Command::compare:
      return has_log ? compare_with_log(invocation) : compare_command(invocation);
    case Command::report: return has_log ? report_logs(invocation) : report_command(invocation);
    default: break;
  }
  Plan plan{.command = invocation.command,
            .command_line = "overlap-bench",
            .settings = invocation.settings};
  for (const std::string& argument : arguments) plan.command_line += " " + shell_word(argument);
  return invocation.command == Command::doctor ? doctor_command(invocation, plan)
                                               : run_command(invocation, plan);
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
