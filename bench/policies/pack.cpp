#include "bench/policies/pack.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "bench/policies/frameworks.hpp"
#include "harness/base/sort_by.hpp"

namespace overlap {
namespace {

/// The layers that have a gradient.
std::vector<std::size_t> layers_in_order(const Model& model, Walk walk) {
  std::vector<std::size_t> layers;
  for (std::size_t layer = 0; layer < model.size(); ++layer) {
    if (model[layer].grad_bytes > 0) layers.push_back(layer);
  }
  if (walk == Walk::by_name)
    sort_by(layers, [&](std::size_t layer) -> const std::string& { return model[layer].name; });
  // Without positions, the rows are taken to be in reverse registration order.
  if (walk == Walk::reverse_registration || walk == Walk::registration)
    sort_by(layers, [&](std::size_t layer) { return -std::fmax(model[layer].position, 0); });
  if (walk == Walk::registration) std::ranges::reverse(layers);
  return layers;
}

class Packer {
 public:
  /// The last of `caps` repeats.
  Packer(const Framework& rules, const Job& job, std::vector<Bytes> caps)
      : close_(rules.close), caps_(std::move(caps)) {
    if (rules.gathers != Gathers::each_bucket) return;
    parameter_step_ = kParameterAlignment * element_bytes(job.dtype);
    bucket_step_ =
        std::lcm(kBucketAlignment, static_cast<Bytes>(job.ranks)) * element_bytes(job.dtype);
  }

  void add(const Piece& gradient) {
    if (close_ == Close::planned && gradient.bytes > cap()) {
      // XLA leaves such a gradient out, and goes on combining those around it.
      return buckets_.push_back({{gradient}, gradient.layer});
    }
    if (close_ != Close::on_reaching && filled_ + gradient.bytes > cap())
      close(close_ == Close::on_overflow ? gradient.layer : 0);
    pad_to(parameter_step_);
    open_.pieces.push_back(gradient);
    open_.after_layer = std::max(open_.after_layer, gradient.layer);
    filled_ += gradient.bytes;
    if (close_ == Close::on_reaching && filled_ >= cap()) close(0);
  }

  std::vector<Bucket> finish(std::size_t not_before_layer) && {
    close(not_before_layer);
    return std::move(buckets_);
  }

 private:
  Bytes cap() const { return caps_[std::min(buckets_.size(), caps_.size() - 1)]; }

  void pad_to(Bytes step) {
    open_.padding += round_up(filled_, step) - filled_;
    filled_ = round_up(filled_, step);
  }

  void close(std::size_t not_before_layer) {
    if (open_.pieces.empty()) return;
    pad_to(bucket_step_);
    open_.after_layer = std::max(open_.after_layer, not_before_layer);
    open_.index = buckets_.size();
    buckets_.push_back(std::exchange(open_, {}));
    filled_ = 0;
  }

  Close close_;
  std::vector<Bytes> caps_;
  Bytes parameter_step_ = 1, bucket_step_ = 1;
  std::vector<Bucket> buckets_;
  Bucket open_;
  Bytes filled_ = 0;
};

}  // namespace

std::vector<Bucket> pack_buckets(const Model& model, const SchemeSpec& policy, const Job& job) {
  const Framework& rules = rules_for(policy.kind, job);
  std::vector<Bytes> caps = first_caps(policy);
  caps.push_back(as_applied(policy, job).bucket);
  Packer packer(rules, job, std::move(caps));
  for (const std::size_t layer : layers_in_order(model, rules.walk))
    packer.add({layer, 0, model[layer].grad_bytes});
  std::vector<Bucket> buckets = std::move(packer).finish(
      framework_of(policy.kind).rest_after_backward ? model.size() - 1 : 0);
  if (rules.walk == Walk::registration) {
    std::ranges::reverse(buckets);
    for (std::size_t i = 1; i < buckets.size(); ++i)
      buckets[i].after_layer = std::max(buckets[i].after_layer, buckets[i - 1].after_layer);
  }
  sort_by(buckets, &Bucket::after_layer);
  return buckets;
}

}  // namespace overlap
