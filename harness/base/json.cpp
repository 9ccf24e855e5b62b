#include "harness/base/json.hpp"

#include <nlohmann/json.hpp>

namespace overlap::inline base {

std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace overlap::inline base
