#include "harness/model/factors.hpp"

#include <algorithm>
#include <set>
#include "harness/base/text.hpp"

namespace overlap::inline model {

std::string Factor::value_in(const Case& item) const {
  if (variable.empty()) return axis->get(item);
  return is_default_in(item) ? "unset" : item.env.at(variable).value_or("");
}

bool Factor::is_default_in(const Case& item) const {
  if (variable.empty()) return axis->is_default(item);
  const auto found = item.env.find(variable);
  return found == item.env.end() || !found->second;
}

std::string Factor::text_in(const Case& item) const {
  if (axis->leads_name()) return value_in(item);
  return name() + (variable.empty() || is_default_in(item) ? " " : "=") + value_in(item);
}

Factors varied_factors(const std::vector<const Summary*>& cases) {
  std::set<std::string> variables;
  for (const Summary* each : cases) {
    for (const auto& [name, value] : each->item.env) variables.insert(name);
  }
  Factors factors;
  for (const Axis& axis : axes()) {
    if (axis.type != ValueType::variables) factors.push_back({&axis});
  }
  for (const std::string& name : variables) factors.push_back({find_axis("env"), name});
  std::erase_if(factors, [&](const Factor& factor) {
    return std::ranges::all_of(cases, [&](const Summary* each) {
      return factor.value_in(each->item) == factor.value_in(cases.front()->item);
    });
  });
  return factors;
}

bool has_many_settings(const Factors& factors) {
  constexpr std::ptrdiff_t kMostInAGrid = 3;
  return std::ranges::count_if(factors, &Factor::is_setting) > kMostInAGrid;
}

std::string factors_text(const Factors& factors, const Case& item) {
  std::vector<std::string> parts;
  for (const Factor& factor : factors) parts.push_back(factor.text_in(item));
  return join(parts, ", ");
}

}  // namespace overlap::inline model
