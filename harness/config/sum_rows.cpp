#include "harness/config/sum_rows.hpp"

#include <algorithm>
#include <set>

#include "harness/base/text.hpp"

namespace overlap {
namespace {

struct Sum {
  Bytes bytes = 0;
  double time_us = 0;
  std::size_t rows = 0;

  void add(const Layer& layer) {
    bytes += layer.grad_bytes;
    time_us += std::fmax(layer.time_us, 0);
    ++rows;
  }
  bool has_bytes_of(const Layer& layer) const {
    return rows >= 2 && bytes > 0 && layer.grad_bytes == bytes;
  }
  bool has_time_of(const Layer& layer) const {
    return time_us > 0 && std::abs(layer.time_us - time_us) <= 0.01 * time_us;
  }
};

bool is_called_total(const Layer& layer) {
  const std::string name = letters_and_digits(layer.name);
  return name == "total" || name == "totals" || name == "sum" || name == "grandtotal";
}

/// A sum may have been rounded, or pasted as a value before some rows changed.
bool is_about_the_rest(const Layer& layer, const Model& model) {
  const auto rest = static_cast<double>(gradient_bytes(model) - layer.grad_bytes);
  const auto gradients =
      std::ranges::count_if(model, [](const Layer& each) { return each.grad_bytes > 0; });
  return gradients >= 3 && std::abs(static_cast<double>(layer.grad_bytes) - rest) <= 0.1 * rest;
}

}  // namespace

bool ends_with_its_total(const Model& model) {
  return is_called_total(model.back()) && 2 * model.back().grad_bytes == gradient_bytes(model);
}

std::vector<std::size_t> possible_sums(const Model& model) {
  std::set<std::size_t> found;
  const std::size_t last = model.size() - 1;
  Sum above;
  Sum section;
  for (std::size_t i = 0; i < model.size(); ++i) {
    const Layer& layer = model[i];
    // A formula whose range did not grow with the table sums only its first rows.
    if (above.has_bytes_of(model[last]) && (above.has_time_of(model[last]) || 2 * i > last))
      found.insert(last);
    // Bytes can match by design, as four d x d matrices and one of d x 4d. Times tell them apart.
    const bool subtotal =
        section.has_bytes_of(layer) && (section.time_us == 0 || section.has_time_of(layer));
    const bool at_an_end = i == 0 || i == last;
    if (subtotal || is_called_total(layer) || (at_an_end && is_about_the_rest(layer, model))) {
      found.insert(i);
      section = {};
    } else {
      above.add(layer);
      section.add(layer);
    }
  }
  // No sum of kernels can be written, so such a row is a layer, unless its name says otherwise.
  std::erase_if(found, [&](std::size_t i) {
    return !model[i].compute.empty() && !is_called_total(model[i]);
  });
  return {found.begin(), found.end()};
}

}  // namespace overlap
