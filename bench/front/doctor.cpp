#include "bench/front/commands.hpp"
#include "bench/front/workers.hpp"

namespace overlap {

int doctor_command(const Invocation& invocation, Plan& plan) {
  plan.settings.backend = choose_backend(plan.settings.backend);
  choose_ranks(invocation, plan);
  return start_workers(plan);
}

}  // namespace overlap
