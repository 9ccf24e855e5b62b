#pragma once

#include "harness/model/plan.hpp"
#include "harness/measure/executor.hpp"

namespace overlap {

/// What one rank of either back end holds. The kernels go before the back end that they use.
struct Engine {
  std::unique_ptr<Backend> backend;
  Kernels kernels;
};

/// The whole life of a rank. `arguments` is what the front program passes: --plan PATH.
int worker_main(const std::vector<std::string>& arguments, Engine (*make_engine)(const Group&));

/// All ranks call this together, and get the same exit code.
int run_doctor(const Bench& bench, const Plan& plan, const Machine& machine);

}  // namespace overlap
