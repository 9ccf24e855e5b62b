#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "harness/backend/collective.hpp"
#include "harness/measure/agreement.hpp"

namespace overlap {

/// The kernels, buffers and loads that programs run on. The cases of a race share them: they then
/// fit where one does, and where a buffer happens to lie favours none.
class Workspace {
 public:
  explicit Workspace(const RankContext& context) : context_(context) {}

  /// Makes what the program needs, and returns notes on the case's settings. If any rank cannot,
  /// all throw Unsupported with the same reason. All ranks call this together.
  std::vector<std::string> provide(const Case& item, const Program& program);

  Workload& workload(const Case& item, const ComputeSpec& kernel) const;
  /// Null for a case without one.
  Load* load(const Case& item) const;
  Collective& pool(const Case& item, CollectiveKind kind, DataType type) const;
  CollectiveCall call_for(const Case& item, const Transfer& transfer) const;
  /// For a copy, a cast or an update.
  ElementCall pass_for(const Case& item, const Program& program, const Operation& pass) const;

 private:
  template <typename Held>
  struct Growing {
    Bytes room = 0;
    std::unique_ptr<Held> held;

    Bytes growth(Bytes needed) const;
    template <typename Make>
    void grow(Bytes needed, Make make);
  };
  using PoolKey = std::tuple<CollectiveKind, DataType, Buffers, CommunicatorOptions, Path>;
  /// Shared pointers, so that a copy can undo what a refused case added.
  struct Held {
    std::map<std::tuple<std::string, KernelOptions, CacheState>, std::shared_ptr<Workload>>
        workloads;
    std::map<PoolKey, std::shared_ptr<Growing<Collective>>> pools;
    std::map<std::pair<std::string, bool>, std::shared_ptr<Load>> loads;
  };
  struct Needs {
    std::map<PoolKey, Bytes> pools;
    Bytes scratch = 0, weights = 0;
  };

  static PoolKey key_of(const Case& item, CollectiveKind kind, DataType type);
  static Needs needs_of(const Case& item, const Program& program);
  Bytes growth_for(const Needs& needs);
  void make_kernels(const Case& item, const Program& program, Bytes buffer_bytes);
  void make_buffers(const Case& item, const Needs& needs);
  CollectiveCall call_in(const Case& item, const Transfer& transfer, DataType type,
                         bool in_place) const;
  ElementCall copy_for(const Case& item, const Transfer& transfer, const Operation& copy) const;

  RankContext context_;
  Held held_;
  Growing<Buffer> scratch_;  // where copies out go
  Growing<Buffer> weights_, update_input_;
};

}  // namespace overlap
