#pragma once

#include <memory>
#include "harness/backend/workload.hpp"
#include "harness/base/errors.hpp"
#include "harness/base/registry.hpp"

namespace overlap {

/// How a back end makes one kernel's workload. `On` is what that back end's kernels share.
template <typename On>
struct Maker {
  using Make = std::unique_ptr<Workload> (*)(On&, const KernelFields&, const KernelOptions&);

  std::string_view name;
  Make make;
  int place = 0;
};

/// The maker of `Made`, whose constructor takes `On&`, its Spec and perhaps the KernelOptions.
template <typename On, typename Spec, typename Made>
constexpr Maker<On> maker() noexcept {
  return {Spec::kName,
          [](On& on, const KernelFields& fields,
             const KernelOptions& options) -> std::unique_ptr<Workload> {
            if constexpr (std::is_constructible_v<Made, On&, Spec, KernelOptions>) {
              return std::make_unique<Made>(on, Spec::parse(fields), options);
            } else {
              return std::make_unique<Made>(on, Spec::parse(fields));
            }
          }};
}

template <typename On>
std::unique_ptr<Workload> make_on(On& on, const ComputeSpec& spec, const KernelOptions& options) {
  const KernelFields fields = split(spec.text, ':');
  const Maker<On>* const found = Registered<Maker<On>>::find(fields[0]);
  if (found == nullptr) throw Unsupported("this back end has no " + fields[0]);
  return found->make(on, fields, options);
}

}  // namespace overlap
