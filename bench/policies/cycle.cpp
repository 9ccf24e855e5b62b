#include "bench/policies/mechanism.hpp"

namespace overlap {
namespace {

class Cycle : public Mechanism {
 public:
  explicit Cycle(Bytes threshold) : threshold_(threshold) {}

  void gradient_ready(const Piece& gradient) override { waiting_.push_back(gradient); }

  // Horovod also looks past a tensor that does not fit, but only ever finds one of another type.
  void tick() override {
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      Bucket bucket{.after_layer = waiting_.back().layer};
      Bytes filled = 0;
      do {
        filled += next->bytes;
        bucket.pieces.push_back(*next++);
      } while (next != waiting_.end() && filled + next->bytes <= threshold_);
      launch(std::move(bucket));
    }
    waiting_.clear();
  }

 private:
  Bytes threshold_;
  std::vector<Piece> waiting_;
};

}  // namespace

std::unique_ptr<Mechanism> make_cycle(Bytes threshold) {
  return std::make_unique<Cycle>(threshold);
}

}  // namespace overlap
