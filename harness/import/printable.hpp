#pragma once

#include <algorithm>
#include <string>

namespace overlap {

/// Names from other tools' files reach terminals, where control characters would be commands.
inline std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  return safe;
}

}  // namespace overlap
