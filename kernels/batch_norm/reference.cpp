#include "kernels/batch_norm/reference.hpp"

#include "kernels/common/reference.hpp"

namespace overlap {
namespace {

std::vector<float> shifted_noise(std::uint32_t seed, float centre, float spread) {
  std::vector<float> values = Pattern::noise(seed);
  for (float& value : values) value = centre + spread * value;
  return values;
}

std::vector<float> inputs() { return shifted_noise(1, 0.25F, 1); }

/// Off-centre and correlated with x. With independent noise, the two sums that backward subtracts
/// would be near zero, and a kernel that got them wrong would pass.
std::vector<float> output_gradients() {
  std::vector<float> values = shifted_noise(2, 0.25F, 0.5F);
  const std::vector<float> x = inputs();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += 0.25F * x[i];
  return values;
}

}  // namespace

BatchNorm::BatchNorm(Backend& backend, const BatchNormSpec& spec)
    : spec_(spec),
      x_values_(spec.type, inputs()),
      dy_values_(spec.type, output_gradients()),
      scale_values_(DataType::fp32, shifted_noise(3, 1, 0.5F)),
      bias_values_(DataType::fp32, shifted_noise(4, 0, 0.25F)),
      x_(x_values_.make_buffer(backend, spec.elements())),
      y_(backend.allocate(x_->size())),
      dy_(dy_values_.make_buffer(backend, spec.elements())),
      dx_(backend.allocate(x_->size())),
      scale_(scale_values_.make_buffer(backend, spec.c)),
      bias_(bias_values_.make_buffer(backend, spec.c)),
      dscale_(backend.allocate(scale_->size())),
      dbias_(backend.allocate(scale_->size())),
      saved_mean_(backend.allocate(scale_->size())),
      saved_spread_(backend.allocate(scale_->size())) {}

void BatchNorm::poison_outputs() {
  for (Buffer* output : {dx_.get(), dscale_.get(), dbias_.get()}) output->poison();
}

std::int64_t BatchNorm::index_of(std::int64_t channel, std::int64_t position) const {
  if (spec_.layout == Layout::nhwc) return position * spec_.c + channel;
  const std::int64_t plane = spec_.h * spec_.w;
  return (position / plane * spec_.c + channel) * plane + position % plane;
}

std::string BatchNorm::find_error() const {
  for (const std::int64_t channel : sample_indices(spec_.c, 3)) {
    if (std::string error = find_error_in(channel); !error.empty()) return error;
  }
  return "";
}

std::string BatchNorm::find_error_in(std::int64_t channel) const {
  const std::int64_t count = spec_.elements() / spec_.c;
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (std::int64_t position = 0; position < count; ++position) {
      sum += term(index_of(channel, position));
    }
    return sum / static_cast<double>(count);
  };
  const double mean = mean_of([&](std::int64_t i) { return x_values_.at(i); });
  const double variance =
      mean_of([&](std::int64_t i) { return (x_values_.at(i) - mean) * (x_values_.at(i) - mean); });
  const double inverse_deviation = 1 / std::sqrt(variance + kEpsilon);
  const double scale = scale_values_.at(channel);
  const auto normalised = [&](std::int64_t i) {
    return (x_values_.at(i) - mean) * inverse_deviation;
  };
  const auto y = [&](std::int64_t i) { return scale * normalised(i) + bias_values_.at(channel); };
  const auto dy = [&](std::int64_t i) { return spec_.relu && y(i) <= 0 ? 0 : dy_values_.at(i); };
  const double mean_dy = mean_of(dy);
  const double mean_product = mean_of([&](std::int64_t i) { return dy(i) * normalised(i); });

  // Where y is within rounding of zero, either side of the ReLU is right, and the sums can move.
  const auto undecided = [&](std::int64_t i) { return spec_.relu && std::abs(y(i)) < 1e-4; };
  const double slack = spec_.relu ? 1e3 * mean_of(undecided) : 0;
  const double typical = 0.25 + slack;

  const auto terms = static_cast<double>(count);
  for (const auto& [name, buffer, reference] :
       {std::tuple("batch norm's dbias", dbias_.get(), mean_dy),
        std::tuple("batch norm's dscale", dscale_.get(), mean_product)}) {
    std::string error =
        compare_output(name, channel, read_element(*buffer, DataType::fp32, channel),
                       reference * terms, typical * terms, spec_.type);
    if (!error.empty()) return error;
  }
  const double gain = scale * inverse_deviation;
  for (const std::int64_t position : sample_indices(count, 64)) {
    const std::int64_t i = index_of(channel, position);
    if (undecided(i)) continue;
    std::string error = compare_output("batch norm's dx", i, read_element(*dx_, spec_.type, i),
                                       gain * (dy(i) - mean_dy - normalised(i) * mean_product),
                                       gain * typical, spec_.type);
    if (!error.empty()) return error;
  }
  return "";
}

}  // namespace overlap
