#include "harness/model/compute_spec.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "harness/base/errors.hpp"

namespace overlap::inline model {
namespace {

ComputeSpec read_fields(const KernelType& type, const KernelFields& fields) {
  const auto most = std::ranges::count(type.form, ':') + 2;
  const auto least = most - std::ranges::count(type.form, '[');
  if (std::ssize(fields) < least || std::ssize(fields) > most) {
    throw InputError(
        fmt::format("write {0}:{1}, like {0}:{2}", type.name, type.form, type.example));
  }
  return type.read(fields);
}

}  // namespace

ComputeSpec parse_compute(std::string_view text) {
  const KernelFields fields = split(text, ':');
  const std::string kernel = normal_spelling(fields[0]);
  if (const KernelType* const type = Registered<KernelType>::find(kernel)) {
    try {
      return read_fields(*type, fields);
    } catch (const InputError& error) {
      throw InputError(fmt::format("in '{}': {}", text, error.what()));
    }
  }
  if (kernel == "none" && fields.size() == 1) return {};
  std::vector<std::string> valid;
  for (const KernelType& type : Registered<KernelType>::all()) valid.emplace_back(type.name);
  std::ranges::sort(valid);
  valid.emplace_back("none");
  throw InputError(unknown_word("kernel", kernel == "none" ? text : fields[0], valid));
}

std::vector<std::string> kernel_forms() {
  std::vector<std::string> forms;
  for (const KernelType& type : Registered<KernelType>::all())
    forms.push_back(fmt::format("{}:{}", type.name, type.form));
  return forms;
}

}  // namespace overlap::inline model
