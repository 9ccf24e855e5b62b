#include "bench/policies/mechanism.hpp"

#include <algorithm>
#include <deque>
#include <list>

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

class Partition : public Mechanism {
 public:
  Partition(const Framework& framework, Bytes size, Bytes credit, Bytes element)
      : framework_(framework), size_(size), credit_(credit), element_(element) {}

  void gradient_ready(const Piece& gradient) override {
    // The later a gradient is made, the sooner the forward pass needs it.
    waiting_.insert(credit_ == 0 ? waiting_.end() : waiting_.begin(), parts_of(gradient));
  }

  void collective_done(Bytes bytes) override { in_flight_ -= bytes; }

  std::vector<Bucket> take_launches() override {
    // The smallest part is one element, so nothing fits once that does not.
    for (auto parts = waiting_.begin(); parts != waiting_.end() && fits(element_);) {
      for (; !parts->empty() && fits(parts->front().bytes); parts->pop_front()) {
        send(parts->front());
      }
      // BytePS passes over the parts that do not fit, and only a gradient's last is smaller.
      if (!parts->empty() && fits(parts->back().bytes)) {
        send(parts->back());
        parts->pop_back();
      }
      parts = parts->empty() ? waiting_.erase(parts) : std::next(parts);
    }
    return Mechanism::take_launches();
  }

 private:
  std::deque<Piece> parts_of(const Piece& gradient) const {
    std::deque<Piece> parts;
    Bytes offset = 0;
    for (Bytes count = divide_up(gradient.bytes, size_); count > 0; --count) {
      const Bytes left = gradient.bytes - offset;
      const Bytes bytes = framework_.equal_parts ? divide_up(left / element_, count) * element_
                                                 : std::min(left, size_);
      parts.push_back({gradient.layer, offset, bytes});
      offset += bytes;
    }
    return parts;
  }

  bool fits(Bytes bytes) const {
    if (credit_ == 0) return true;
    return framework_.may_overdraw ? in_flight_ < credit_ : in_flight_ + bytes <= credit_;
  }

  void send(const Piece& part) {
    in_flight_ += part.bytes;
    // Collectives run in launch order, so this one is behind every layer that those wait for.
    after_layer_ = std::max(after_layer_, part.layer);
    launch({{part}, after_layer_});
  }

  const Framework& framework_;
  Bytes size_, credit_, element_;
  std::list<std::deque<Piece>> waiting_;  // each gradient's unsent parts, most urgent first
  Bytes in_flight_ = 0;
  std::size_t after_layer_ = 0;
};

}  // namespace

std::unique_ptr<Mechanism> make_cycle(Bytes threshold) {
  return std::make_unique<Cycle>(threshold);
}

std::unique_ptr<Mechanism> make_partition(const Framework& framework, Bytes size, Bytes credit,
                                          Bytes element) {
  return std::make_unique<Partition>(framework, size, credit, element);
}

}  // namespace overlap
