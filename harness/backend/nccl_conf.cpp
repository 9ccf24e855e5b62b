#include "harness/backend/nccl_conf.hpp"

#include <pwd.h>
#include <unistd.h>

#include <fstream>

#include "harness/cases/machine.hpp"

namespace overlap {
namespace {

/// Like NCCL, from the user database and not from $HOME.
std::string users_file() {
  std::string named = environment_value("NCCL_CONF_FILE");
  if (!named.empty()) return named;
  const passwd* const user = getpwuid(getuid());
  return user == nullptr ? "" : std::string(user->pw_dir) + "/.nccl.conf";
}

}  // namespace

// As strict as NCCL, which trims nothing and keeps the first value of a name.
std::map<std::string, std::string> read_nccl_conf() {
  std::map<std::string, std::string> settings;
  for (const std::string& path : {users_file(), std::string("/etc/nccl.conf")}) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      const std::size_t equals = line.find('=');
      if (equals != std::string::npos)
        settings.emplace(line.substr(0, equals), line.substr(equals + 1));
    }
  }
  return worth_recording(std::move(settings));
}

}  // namespace overlap
