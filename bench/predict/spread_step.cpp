#include "bench/predict/spread_step.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <numeric>

namespace overlap {
namespace {

// Roughly where GPUs turn from memory to arithmetic as the limit.
constexpr double kFlopsPerByte = 100;

double total(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end());
}

double kernel_work(const Layer& layer) {
  double bytes = 0;
  for (const ComputeSpec& kernel : layer.compute)
    bytes += std::max(kernel.flops / kFlopsPerByte, static_cast<double>(kernel.footprint));
  return bytes;
}

template <typename Weigh>
std::vector<double> weights(const Model& model, Weigh weigh) {
  std::vector<double> values;
  for (const Layer& layer : model) values.push_back(static_cast<double>(weigh(layer)));
  return values;
}

}  // namespace

std::string spread_step(Basis& basis, double step_us) {
  const bool is_timed = total(basis.layer_us) > 0;
  const char* measure = "their times";
  if (!is_timed) {
    basis.layer_us = weights(basis.model, kernel_work);
    measure = "their kernels' arithmetic and memory traffic";
  }
  const auto is_a_users = [](const ComputeSpec& kernel) { return !kernel.file.empty(); };
  const bool has_unknown_work =
      !is_timed && std::ranges::any_of(basis.model, [&](const Layer& layer) {
        return std::ranges::any_of(layer.compute, is_a_users);
      });
  if (total(basis.layer_us) == 0 || has_unknown_work) {
    basis.layer_us = weights(basis.model, std::mem_fn(&Layer::grad_bytes));
    measure = "their gradients' sizes";
  }
  const bool knows_forward = is_timed && has_forward(basis.model);
  if (!knows_forward) basis.assume_forward();
  const double scale = step_us / basis.compute_us();
  for (double& time_us : basis.layer_us) time_us *= scale;
  for (Layer& layer : basis.model) layer.forward_us *= scale;
  return fmt::format(
      "Assumed: one GPU's step of {} is {}, spread over the layers by {}. Any time for input or "
      "the optimizer is spread with it.",
      format_time(step_us),
      knows_forward ? "forward and backward" : "a third forward and two thirds backward", measure);
}

}  // namespace overlap
