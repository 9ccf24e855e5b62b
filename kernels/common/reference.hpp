#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/backend/workload.hpp"
#include "harness/base/errors.hpp"
#include "harness/base/registry.hpp"
#include "harness/cases/data_type.hpp"

namespace overlap {

/// Up to `most` indices below `count`: the first, the last, and a fixed scatter between them.
std::vector<std::int64_t> sample_indices(std::int64_t count, std::int64_t most);

/// A sum of products, and the size of its rounding errors.
struct Products {
  double total = 0;
  double squares = 0;
  double terms = 0;

  void add(double product);
  double typical() const;
};

/// Describes an output that is further from its double-precision reference than rounding to the
/// type and summing in fp32 explain, or is empty. `typical` is the size of the terms that were
/// summed, which sets the error where they cancel.
std::string compare_output(std::string_view tensor, std::int64_t index, double found,
                           double reference, double typical, DataType type);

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
