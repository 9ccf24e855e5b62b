#include "bench/run/headings.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include "harness/base/text.hpp"

namespace overlap {

std::string kernel_heading(const Contenders& cases) {
  const Case& item = cases.front()->item;
  if (!item.names_kernel()) return item.has_compute() ? "A training step" : "";
  const int calls = std::ranges::max(cases, {}, &Summary::calls)->calls;
  return item.compute.text +
         (calls > 0 ? fmt::format(", {} launch{}", calls, calls == 1 ? "" : "es") : "");
}

std::string setting_heading(const Contenders& cases) {
  const Case& item = cases.front()->item;
  std::vector<std::string> parts;
  if (item.has_collective() && item.total > 0) {
    std::string total = format_bytes(item.total);
    const bool has_unit = std::isalpha(static_cast<unsigned char>(total.back())) != 0;
    if (has_unit) total.insert(total.size() - 1, " ");
    parts.push_back(
        fmt::format("{}{} of {}s", total, has_unit ? "iB" : " bytes", name_of(item.collective)));
  }
  for (const Axis& axis : axes()) {
    constexpr std::string_view kElsewhere[] = {"compute", "collective", "size", "total", "calls"};
    const auto is_alike = [&](const Summary* each) {
      return axis.get(each->item) == axis.get(item);
    };
    if (std::ranges::count(kElsewhere, axis.name) == 0 && !axis.is_default(item) &&
        std::ranges::all_of(cases, is_alike))
      parts.push_back(axis.name + " " + axis.get(item));
  }
  return join(parts, ", ");
}

std::string work_heading(const Contenders& cases) {
  const Case& item = cases.front()->item;
  std::vector<std::string> parts = {kernel_heading(cases), setting_heading(cases)};
  std::erase(parts, "");
  return parts.empty() ? "nothing"
                       : join(parts, item.has_collective() && item.total > 0 ? " beside " : ", ");
}

}  // namespace overlap
