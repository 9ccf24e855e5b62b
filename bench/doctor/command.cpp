#include "bench/commands.hpp"
#include "bench/session/workers.hpp"

namespace overlap {

CommandSpec doctor_spec() {
  return {.command = Command::doctor,
          .summary = "Check that this box is fit to measure on",
          .footer = "Exit codes: 0 no check failed, 2 bad input, 3 a check failed.",
          .settings = {{"ranks"}, {"backend"}, {"format"}, {"timeout"}}};
}

int doctor_command(const Invocation& invocation, Plan& plan) {
  plan.settings.backend = choose_backend(plan.settings.backend);
  choose_ranks(invocation, plan);
  return start_workers(plan);
}

}  // namespace overlap
