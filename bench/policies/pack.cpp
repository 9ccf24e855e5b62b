#include "bench/policies/mechanism.hpp"

namespace overlap::inline policies {
namespace {

class Pack : public Mechanism {
 public:
  Pack(const Framework& framework, const Model& model, Bytes cap, Bytes first_cap)
      : framework_(framework), model_(model), later_cap_(cap), cap_(first_cap) {}

  void gradient_ready(const Piece& gradient) override {
    if (goes_alone(gradient.bytes)) {
      launch({{gradient}, gradient.layer});
      return;
    }
    if (framework_.close == Close::on_overflow && filled_ + gradient.bytes > cap_) {
      close(gradient.layer);
    }
    open_.push_back(gradient);
    filled_ += gradient.bytes;
    if (is_complete(gradient.layer)) close(gradient.layer);
  }

  void backward_done(std::size_t last_layer) override { close(last_layer); }

 private:
  /// XLA leaves such a gradient out, and goes on combining those around it.
  bool goes_alone(Bytes bytes) const { return framework_.close == Close::planned && bytes > cap_; }

  /// The size of the next gradient that a bucket would take, or 0.
  Bytes next_gradient(std::size_t layer) const {
    while (++layer < model_.size()) {
      const Bytes bytes = model_[layer].grad_bytes;
      if (bytes > 0 && !goes_alone(bytes)) return bytes;
    }
    return 0;
  }

  bool is_complete(std::size_t layer) const {
    const Bytes next = next_gradient(layer);
    if (next == 0 && !framework_.rest_after_backward) return true;
    if (open_.size() == framework_.most_tensors) return true;
    if (framework_.close == Close::planned) return filled_ + next > cap_;
    return framework_.close == Close::on_reaching && filled_ >= cap_;
  }

  void close(std::size_t after_layer) {
    if (open_.empty()) return;
    launch({std::exchange(open_, {}), after_layer});
    filled_ = 0;
    cap_ = later_cap_;
  }

  const Framework& framework_;
  const Model& model_;
  Bytes later_cap_;
  Bytes cap_;
  std::vector<Piece> open_;
  Bytes filled_ = 0;
};

}  // namespace

std::unique_ptr<Mechanism> make_pack(const Framework& framework, const Model& model, Bytes cap,
                                     Bytes first_cap) {
  return std::make_unique<Pack>(framework, model, cap, first_cap);
}

}  // namespace overlap::inline policies
