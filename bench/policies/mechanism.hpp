#pragma once

#include <memory>
#include <utility>

#include "bench/policies/frameworks.hpp"

namespace overlap {

/// A policy that reacts to time, as a state machine which knows no clock. Its driver gives it all
/// the events of one instant and then takes the launches.
class Mechanism {
 public:
  virtual ~Mechanism() = default;

  virtual void gradient_ready(const Piece& gradient) = 0;
  virtual void collective_done(Bytes /*bytes*/) {}
  virtual void tick() {}

  virtual std::vector<Bucket> take_launches() { return std::exchange(launches_, {}); }

 protected:
  void launch(Bucket bucket) { launches_.push_back(std::move(bucket)); }

 private:
  std::vector<Bucket> launches_;
};

/// At each tick, fuses the gradients that are waiting.
std::unique_ptr<Mechanism> make_cycle(Bytes threshold);

/// Splits gradients, and sends first what the next forward pass needs first.
std::unique_ptr<Mechanism> make_partition(const Framework& framework, Bytes size, Bytes credit,
                                          Bytes element);

}  // namespace overlap
