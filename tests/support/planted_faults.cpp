// Preloaded under the real programs, so that a fault strikes at a chosen point, not a chosen time.
//
//   PLANT_FOLDER=PATH   the result folder
//   PLANT_KILL=N        the Nth write into it stops half way, and the process gets SIGKILL
//   PLANT_FULL=N        the Nth write stops half way, and the disk is full from then on
//   PLANT_HOLD=ROWS     once summary.csv has that many cases, a kernel creates the file "held", and
//                       waits for a file "go"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

namespace {

long setting(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? -1 : std::strtol(value, nullptr, 10);
}

std::string folder() {
  const char* const path = std::getenv("PLANT_FOLDER");
  return std::string(path == nullptr ? "/none" : path) + "/";
}

bool in_folder(int descriptor) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return readlink(link.c_str(), path.data(), path.size() - 1) > 0 &&
         std::string(path.data()).starts_with(folder());
}

long saved_cases() {
  std::ifstream summary(folder() + "summary.csv");
  return std::count(std::istreambuf_iterator<char>(summary), {}, '\n') - 1;
}

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" ssize_t write(int descriptor, const void* data, size_t size) {
  static auto* const real_write = real<decltype(write)>("write");
  static std::atomic<long> writes = 0;
  const long kill_at = setting("PLANT_KILL");
  const long fault_at = std::max(kill_at, setting("PLANT_FULL"));
  if (fault_at < 0 || !in_folder(descriptor) || ++writes < fault_at)
    return real_write(descriptor, data, size);
  if (writes > fault_at) {
    errno = ENOSPC;
    return -1;
  }
  const ssize_t written = real_write(descriptor, data, size / 2);
  if (kill_at > 0) raise(SIGKILL);
  return written;
}

extern "C" int dnnl_primitive_execute(const void* primitive, void* stream, int count,
                                      const void* arguments) {
  static auto* const execute = real<decltype(dnnl_primitive_execute)>("dnnl_primitive_execute");
  static const long rows = setting("PLANT_HOLD");
  if (rows >= 0 && access("go", F_OK) != 0 && saved_cases() >= rows) {
    close(creat("held", 0644));
    while (access("go", F_OK) != 0) usleep(10'000);
  }
  return execute(primitive, stream, count, arguments);
}
