#include "harness/measure/other_load.hpp"

#include <sys/times.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <ctime>
#include <fstream>
#include <sstream>
#include "harness/ranks/processes.hpp"

namespace overlap {
namespace {

double tick_seconds() { return 1 / static_cast<double>(sysconf(_SC_CLK_TCK)); }

/// With its descendants, since a user's kernel can have worker processes.
double own_seconds() {
  tms own{};
  times(&own);
  auto ticks = static_cast<double>(own.tms_cutime + own.tms_cstime);
  // Looking for them reads all of /proc, so first ask whether there is any.
  if (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0) {
    for (const Process& each : descendants()) ticks += static_cast<double>(each.cpu_ticks);
  }
  return ticks * tick_seconds() + static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

}  // namespace

// Interrupts are left out, since a collective over sockets causes those itself.
double OtherLoad::seconds_of_others() const {
  std::ifstream file("/proc/stat");
  double ticks = 0;
  for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
    if (line.starts_with("cpu ")) continue;  // the sum of all
    int cpu = -1;
    double user = 0, nice = 0, system = 0, other = 0, stolen = 0;
    std::istringstream(line.substr(3)) >> cpu >> user >> nice >> system >> other >> other >>
        other >> other >> stolen;
    if (std::ranges::count(cpus_, cpu) > 0) ticks += user + nice + system + stolen;
  }
  return ticks * tick_seconds() - own_seconds();
}

double OtherLoad::cores() const {
  const double rounding = 2 * tick_seconds() * static_cast<double>(cpus_.size());
  return std::max(0.0, seconds_of_others() - at_first_ - rounding) / since_.seconds();
}

}  // namespace overlap
