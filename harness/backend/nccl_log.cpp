#include "harness/backend/nccl_log.hpp"

#include <set>

#include "harness/core/text.hpp"

namespace overlap {

std::vector<std::string> transports_in_log(std::string_view log) {
  constexpr std::string_view kVia = " via ";
  std::set<std::string> found;
  for (const std::string& line : split(log, '\n')) {
    const std::size_t via = line.find(kVia);
    if (via == std::string::npos || line.find("NCCL INFO") == std::string::npos) continue;
    const std::vector<std::string> path = split(line.substr(via + kVia.size()), '/');
    if (path[0] == "P2P") found.insert("P2P");
    if (path[0] == "SHM" || path[0] == "direct shared memory") found.insert("SHM");
    if ((path[0] == "NET" || path[0] == "COLLNET") && path.size() > 1) {
      found.insert(path[0] + "/" + path[1]);
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace overlap
