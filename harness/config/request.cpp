#include "harness/config/request.hpp"

#include "harness/cases/axes.hpp"

namespace overlap {

const std::string& Entry::only_value() const {
  if (values.size() != 1) throw InputError("takes one value, not a list");
  return values.front();
}

std::vector<std::string> sweep_keys() {
  std::vector<std::string> keys = axis_names();
  keys.insert(keys.end(), {"minbytes", "maxbytes", "stepfactor"});
  return keys;
}

Entries overlay(Entries below, const Entries& above) {
  if (above.contains("size")) {
    for (const char* key : {"minbytes", "maxbytes", "stepfactor"}) below.erase(key);
  }
  if (above.contains("minbytes") || above.contains("maxbytes")) below.erase("size");
  for (const auto& [key, entry] : above) below[key] = entry;
  return below;
}

}  // namespace overlap
