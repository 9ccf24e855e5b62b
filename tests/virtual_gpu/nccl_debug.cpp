#include "tests/virtual_gpu/nccl_debug.hpp"

#include <cstdlib>
#include <fstream>
#include <optional>

#include "tests/virtual_gpu/scenario.hpp"

namespace virtual_gpu {
namespace {

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Read from the environment for the first line, and then kept. Opening the file empties it.
struct Log {
  std::string level = variable("NCCL_DEBUG");
  std::string subsystems = variable("NCCL_DEBUG_SUBSYS");
  std::ofstream file{variable("NCCL_DEBUG_FILE")};
};

std::optional<Log> open_log;

Log& log() { return open_log ? *open_log : open_log.emplace(); }

}  // namespace

void nccl_info(const std::string& subsystem, const std::string& text) {
  if (log().level == "INFO" && log().subsystems.find(subsystem) != std::string::npos)
    log().file << "box:1:1 [0] NCCL INFO " << text << '\n' << std::flush;
}

void nccl_warn(const std::string& text) {
  log().file << "\n[2026-01-01 00:00:00] box:1:1 [0] virtual.cc:1 NCCL WARN " << text << '\n'
             << std::flush;
}

VIRTUAL_GPU_API void ncclResetDebugInit() { open_log.reset(); }

}  // namespace virtual_gpu
