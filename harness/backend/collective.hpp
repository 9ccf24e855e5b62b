#pragma once

#include "harness/backend/pattern.hpp"
#include "harness/model/collectives.hpp"

namespace overlap::inline backend {

/// A series' collective with its buffers. Each message has its own part of them, as gradients do.
/// The inputs are small integers and never change, so every sum is exact in every data type.
class Collective {
 public:
  Collective(Backend& backend, const Case& item, int rank, int ranks);

  CollectiveCall call_for(const Message& message) const;
  /// A few bytes, in a collective that no rank can finish before all have started it. Nothing on a
  /// back end that does not align its ranks.
  std::optional<CollectiveCall> alignment(const Case& item) const;
  void poison_output() { receive_->poison(); }
  /// Describes the first wrong element that these messages left, or is empty.
  std::string find_error(const std::vector<Message>& messages) const;

 private:
  std::vector<float> contribution(std::size_t rank) const;

  Case item_;
  std::size_t rank_;
  std::size_t ranks_;
  std::vector<Pattern> expected_;  // the sum, or what each of the senders sends
  std::unique_ptr<Buffer> send_;
  std::unique_ptr<Buffer> receive_;
  std::unique_ptr<Buffer> for_alignment_;
};

}  // namespace overlap::inline backend
