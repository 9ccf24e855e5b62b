#include "harness/core/axes.hpp"

#include <fmt/format.h>

namespace overlap {
namespace {

using Reason = std::optional<std::string>;

template <auto Member>
void set_named(Case& item, std::string_view text) {
  item.*Member = parse_name<std::remove_reference_t<decltype(item.*Member)>>(text);
}

template <auto Member>
std::string get_named(const Case& item) {
  return name_of(item.*Member);
}

Reason without_compute(const Case& item, BackendKind /*backend*/) {
  return item.has_compute() ? Reason() : "there is no compute";
}

Reason without_collective(const Case& item, BackendKind /*backend*/) {
  return item.has_collective() ? Reason() : "there is no collective";
}

Reason without_pair(const Case& item, BackendKind backend) {
  return item.has_compute() ? without_collective(item, backend) : without_compute(item, backend);
}

Reason without_mpi_collective(const Case& item, BackendKind backend) {
  if (backend == BackendKind::cuda) return "it applies to the host back end only";
  return without_collective(item, backend);
}

bool is_default(const Axis& axis, const Case& item) { return axis.get(item) == axis.get(Case{}); }

}  // namespace

const std::vector<Axis>& axes() {
  static const std::vector<Axis> kAxes = {
      {"compute", "bn-bwd:NxCxHxW:nhwc|nchw:DTYPE[:relu], gemm:MxNxK:DTYPE or none",
       [](Case& item, std::string_view text) { item.compute = parse_compute(text); },
       [](const Case& item) { return format_compute(item.compute); }},
      {"collective", "all-reduce (default), all-gather, reduce-scatter, all-to-all or none",
       set_named<&Case::collective>, get_named<&Case::collective>},
      {"size", "bytes in one message: 4M, or 64K..64M (doubling)",
       [](Case& item, std::string_view text) { item.size = parse_bytes(text); },
       [](const Case& item) { return format_bytes(item.size); }},
      {"total", "bytes in a round (default: 4 times the largest size, 256M or more on GPUs)",
       [](Case& item, std::string_view text) { item.total = parse_bytes(text); },
       [](const Case& item) { return format_bytes(item.total); }},
      {"calls", "compute launches in a round, or auto (default)",
       [](Case& item, std::string_view text) {
         item.calls = normal_spelling(text) == "auto"
                          ? kAutoCalls
                          : static_cast<int>(parse_integer(text, 1, kMostCalls));
       },
       [](const Case& item) {
         return item.calls == kAutoCalls ? std::string("auto") : std::to_string(item.calls);
       },
       without_compute},
      {"dtype", "the collective's elements: fp32 (default), fp16 or bf16", set_named<&Case::dtype>,
       get_named<&Case::dtype>, without_collective},
      {"release", "paced as in a backward pass (default), or at-once", set_named<&Case::release>,
       get_named<&Case::release>, without_pair},
      {"load", "none (default), sm:COUNT, pcie:h2d|d2h|both or cpu:THREADS",
       [](Case& item, std::string_view text) { item.load = parse_load(text); },
       [](const Case& item) { return format_load(item.load); }},
      {"cache", "the kernel's tensors in L2 (host: last-level cache): warm (default) or cold",
       set_named<&Case::cache>, get_named<&Case::cache>, without_compute},
      {"progress", "how the host back end waits for MPI: spin (default) or sleep",
       set_named<&Case::progress>, get_named<&Case::progress>, without_mpi_collective},
  };
  return kAxes;
}

std::vector<std::string> axis_names() {
  std::vector<std::string> result;
  for (const Axis& axis : axes()) result.push_back(axis.name);
  return result;
}

std::string case_name(const Case& item) {
  std::vector<std::string> parts;
  for (const Axis& axis : axes()) {
    if (axis.name == "compute" || axis.name == "collective") {
      parts.push_back(axis.get(item));
    } else if (!is_default(axis, item)) {
      parts.push_back(axis.name + ":" + axis.get(item));
    }
  }
  return join(parts, "/");
}

std::string series_name(const Case& item) {
  Case any_size = item;
  any_size.size = 0;
  return case_name(any_size);
}

std::vector<std::vector<Case>> group_by_series(const std::vector<Case>& cases) {
  std::vector<std::vector<Case>> series;
  std::map<std::string, std::size_t> positions;
  for (const Case& item : cases) {
    const auto [position, is_new] = positions.emplace(series_name(item), series.size());
    if (is_new) series.emplace_back();
    series[position->second].push_back(item);
  }
  return series;
}

std::vector<std::string> idle_settings(const Case& item, BackendKind backend) {
  std::vector<std::string> lines;
  for (const Axis& axis : axes()) {
    if (axis.idle == nullptr || is_default(axis, item)) continue;
    if (const Reason reason = axis.idle(item, backend)) {
      lines.push_back(fmt::format("{} {} had no effect: {}", axis.name, axis.get(item), *reason));
    }
  }
  return lines;
}

AxisValues axis_values(const Case& item) {
  AxisValues values;
  for (const Axis& axis : axes()) values[axis.name] = axis.get(item);
  return values;
}

Case case_from(const AxisValues& values) {
  Case item;
  for (const Axis& axis : axes()) {
    if (const auto value = values.find(axis.name); value != values.end()) {
      axis.set(item, value->second);
    }
  }
  return item;
}

}  // namespace overlap
