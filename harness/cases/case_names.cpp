#include <fmt/format.h>

#include "harness/base/group_by.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

bool leads(const Axis& axis, const Case& item) {
  return axis.leads_name() && axis.is_for(item.family());
}

bool is_shown(const Axis& axis, const Case& item) {
  return leads(axis, item) || !axis.is_default(item);
}

}  // namespace

std::string name_on(const Case& item, const std::function<bool(const Axis&)>& chosen) {
  std::vector<std::string> parts;
  for (const Axis& axis : axes()) {
    if (chosen(axis) && is_shown(axis, item))
      parts.push_back((leads(axis, item) ? "" : axis.name + ":") + axis.get(item));
  }
  return join(parts, "/");
}

std::string case_name(const Case& item) {
  return name_on(item, [](const Axis&) { return true; });
}

std::string contest_name(const Case& item) {
  return name_on(item, [](const Axis& axis) { return axis.role == AxisRole::work; });
}

std::string series_name(const Case& item) {
  Case any_size = item;
  any_size.size = 0;
  any_size.scheme.bucket = 0;
  return case_name(any_size);
}

std::vector<std::vector<Case>> group_by_series(const std::vector<Case>& cases) {
  return group_by(cases, series_name);
}

std::vector<std::vector<Case>> group_by_contest(const std::vector<Case>& cases) {
  return group_by(cases, contest_name);
}

std::vector<Variables> environments_of(const std::vector<Case>& cases) {
  std::vector<Variables> all;
  for (const Case& item : cases) {
    if (std::ranges::count(all, item.env) == 0) all.push_back(item.env);
  }
  return all;
}

std::string_view why_unread(const std::string& variable, BackendKind backend) {
  const auto is_of = [&](std::string_view family) { return variable.starts_with(family); };
  if (backend == BackendKind::cuda)
    return is_of("DNNL_") || is_of("ONEDNN_") ? "it applies to the host back end only" : "";
  if (variable == "OMP_NUM_THREADS") return "compute uses a thread for each of the rank's cores";
  return is_of("NCCL_") || is_of("CUDA_") || is_of("NVIDIA_")
             ? "it applies to the cuda back end only"
             : "";
}

std::vector<std::string> idle_settings(const Case& item, BackendKind backend) {
  std::vector<std::string> lines;
  for (const Axis& axis : axes()) {
    if (axis.idle == nullptr || axis.is_default(item)) continue;
    if (const auto reason = axis.idle(item, backend)) {
      lines.push_back(fmt::format("{} {} had no effect: {}", axis.name, axis.get(item), *reason));
    }
  }
  for (const auto& [name, value] : item.env) {
    if (const std::string_view reason = why_unread(name, backend); value && !reason.empty())
      lines.push_back(fmt::format("{}={} had no effect: {}", name, *value, reason));
  }
  return lines;
}

AxisValues axis_values(const Case& item) {
  AxisValues values;
  for (const Axis& axis : axes()) {
    if (is_shown(axis, item)) values[axis.name] = axis.get(item);
  }
  return values;
}

Case case_from(const AxisValues& values) {
  Case item;
  for (const Axis& axis : axes()) {
    if (const auto value = values.find(axis.name); value != values.end())
      axis.set(item, value->second);
  }
  return item;
}

}  // namespace overlap
