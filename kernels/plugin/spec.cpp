#include "kernels/plugin/spec.hpp"

#include <fmt/format.h>

#include "harness/base/errors.hpp"
#include "harness/base/json.hpp"

namespace overlap {
namespace {

/// The text becomes a case's name, which result files keep on one line.
void require_printable(const KernelFields& fields) {
  const std::string text = join(fields, ":");
  if (printable(text) != in_reading_order(text) || as_utf8(text) != text)
    throw InputError("it must be UTF-8 text without control characters");
}

}  // namespace

const Registered<KernelType> kPython(kernel_type<PythonSpec>(5, KernelKnob::none,
                                                             KernelSource::python));
const Registered<KernelType> kPlugin(kernel_type<PluginSpec>(6, KernelKnob::none,
                                                             KernelSource::library));

PluginSpec PluginSpec::parse(const KernelFields& fields) {
  require_printable(fields);
  return {fields[1], join({fields.begin() + 2, fields.end()}, ":")};
}

std::string PluginSpec::format() const { return argument.empty() ? file : file + ":" + argument; }

PythonSpec PythonSpec::parse(const KernelFields& fields) {
  require_printable(fields);
  if (fields[2].empty() || fields[2].find_first_of("=( ") != std::string::npos)
    throw InputError("the function's bare name must follow the file");
  for (std::size_t i = 3; i < fields.size(); ++i) {
    if (fields[i].find('=') == std::string::npos || fields[i].starts_with('='))
      throw InputError(fmt::format("'{}' is not NAME=VALUE", fields[i]));
  }
  return {fields[1], {fields.begin() + 2, fields.end()}};
}

std::string PythonSpec::format() const { return file + ":" + join(call, ":"); }

}  // namespace overlap
