#include "harness/backend/nccl_log.hpp"

#include <charconv>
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

int channels_in_log(std::string_view log) {
  const auto number_at = [&](std::size_t start) {
    int number = 0;
    std::from_chars(log.data() + start, log.data() + log.size(), number);
    return number;
  };
  if (const std::size_t end = log.find(" coll channels");
      end != std::string_view::npos && end > 0) {
    return number_at(log.rfind(' ', end - 1) + 1);
  }
  // "Channel 00/24 :" lists a ring, where "Channel 00/0 : 0 -> 1 via" is a connection.
  constexpr std::string_view kRing = "NCCL INFO Channel 00/";
  for (std::size_t at = log.find(kRing); at != std::string_view::npos;
       at = log.find(kRing, at + 1)) {
    if (log.substr(at, log.find('\n', at) - at).find(" via ") == std::string_view::npos)
      return number_at(at + kRing.size());
  }
  return 0;
}

}  // namespace overlap
