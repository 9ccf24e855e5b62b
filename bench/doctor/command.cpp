#include "bench/commands/commands.hpp"

#include "bench/session/start.hpp"
#include "bench/session/workers.hpp"
#include "harness/output/console.hpp"

namespace overlap {
namespace {

int check_box(const Invocation& invocation) {
  Plan plan = plan_for(invocation);
  choose_ranks(invocation, plan);
  const Finished finished = start_workers(plan);
  print_result(finished.report);
  return finished.exit_code;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Check that this box is fit to measure on",
          .intro =
              "Checks the GPUs, the libraries, the CPU cores and the environment variables, and\n"
              "times an all-reduce and the noise. Each warning or failure comes with its fix.",
          .footer = "Exit codes: 0 no check failed, 2 bad input, 3 a check failed.",
          .options = {setting("ranks"), setting("backend"), setting("format"), setting("timeout")},
          .run = check_box};
}

}  // namespace overlap
