#pragma once

#include "bench/policies/buckets.hpp"
#include "harness/backend/collective.hpp"
#include "harness/measure/schedule_runner.hpp"

namespace overlap::inline tune {

/// A model's gradients, and what is done to a bucket of them: the casts and fusion-buffer copies
/// round its all-reduce, and the update.
class Gradients {
 public:
  /// With the buffers that any of the candidates needs. Throws Unsupported.
  Gradients(const RankContext& context, const Model& model, const std::vector<Case>& candidates);

  /// Cast, copy in, all-reduce, copy out and cast back. Those that a bucket lacks launch nothing.
  static constexpr std::size_t kParts = 5;

  /// Where each bucket lies, aligned as a framework's own buffers are. Throws Unsupported.
  std::vector<Message> place(const std::vector<Bucket>& buckets) const;

  void launch_part(const Case& item, const Message& bucket, bool copied, std::size_t part) const;
  void launch_update(Lane lane, const Message& bucket) const;
  std::optional<CollectiveCall> alignment(const Case& item) const {
    return collective_.alignment(item);
  }
  Message whole() const { return {0, bytes_}; }

  void poison_output() { collective_.poison_output(); }
  std::string find_error(const std::vector<Message>& buckets) const {
    return collective_.find_error(buckets);
  }

 private:
  RankContext context_;
  Bytes bytes_, room_;
  Collective collective_;
  std::array<std::unique_ptr<Buffer>, 2> scratch_;
  std::unique_ptr<Buffer> weights_;
};

}  // namespace overlap::inline tune
