#include "kernels/loads/cpu_load.hpp"

#include "harness/base/cpu_time.hpp"
#include "kernels/loads/thread_load.hpp"

namespace overlap {
namespace {

double spin(const std::function<bool()>& goes_on) {
  const double before_us = cpu_time_us();
  while (goes_on()) {
  }
  return (cpu_time_us() - before_us) / 1e6;
}

}  // namespace

std::unique_ptr<Load> make_cpu_load(const Backend& backend, const LoadSpec& spec) {
  if (!spec.other_cores) return make_thread_load(spec.count, {}, spin, {});
  const std::vector<int> cpus = backend.traits().spare_cpus;
  if (cpus.empty()) {
    throw Unsupported(
        "the ranks have every core between them; start under taskset -c to leave some for the "
        "load");
  }
  return make_thread_load(spec.count, cpus, spin, {"the load ran on CPUs " + format_ranges(cpus)});
}

}  // namespace overlap
