#include "harness/base/json.hpp"

#include <nlohmann/json.hpp>

namespace overlap {

std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string as_utf8(const std::string& text) { return Json::parse(json_line(text)); }

}  // namespace overlap
