#include "harness/cases/policy_spec.hpp"

#include <algorithm>
#include "harness/base/registry.hpp"

namespace overlap {

Names<PolicyKind> spellings_of(PolicyKind /*tag*/) {
  Names<PolicyKind> table{"policy"};
  for (const PolicyListing& each : Registered<PolicyListing>::all())
    table.spellings.push_back({each.name, {each.name}});
  return table;
}

std::vector<std::string> policy_names() {
  std::vector<std::string> frameworks;
  std::vector<std::string> rules;
  for (const PolicyListing& each : Registered<PolicyListing>::all())
    (each.is_framework ? frameworks : rules).emplace_back(each.name);
  std::ranges::sort(rules);
  frameworks.insert(frameworks.end(), rules.begin(), rules.end());
  return frameworks;
}

std::vector<std::string> policies_named(const std::string& name) {
  if (normal_spelling(name) != "all") return {name};
  std::vector<std::string> names = policy_names();
  std::erase(names, kSerial.name);  // the baseline, which always runs
  for (const PolicyListing& each : Registered<PolicyListing>::all()) {
    if (!each.is_in_all) std::erase(names, each.name);
  }
  return names;
}

}  // namespace overlap
