#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/backend/backend.hpp"
#include "harness/backend/element_call.hpp"
#include "harness/backend/streams.hpp"
#include "harness/cases/case.hpp"
#include "harness/figures/timeline.hpp"

namespace overlap {

/// A compute kernel with its tensors.
class Workload {
 public:
  virtual ~Workload() = default;
  /// Enqueues one call on the compute stream.
  virtual void launch() = 0;
  virtual void poison_outputs() = 0;
  /// Describes a wrong output of the last call, or is empty.
  virtual std::string find_error() const = 0;
  /// What a reader of the results should know about how this kernel ran.
  virtual std::vector<std::string> notes() const { return {}; }
};

/// A third more than its tensors, for the output of a forward pass and for workspaces.
inline Bytes memory_for(const ComputeSpec& spec) { return spec.footprint * 4 / 3; }

/// Synthetic contention: a train of bursts on each of its streams, or host threads if it has none.
class Load {
 public:
  virtual ~Load() = default;
  virtual int streams() const = 0;
  /// Before a run of these bursts, while it is still safe to allocate.
  virtual void prepare(const std::vector<Burst>& /*bursts*/) {}
  virtual void launch(const Burst& /*burst*/) {}
  /// Just before the ranks start together.
  virtual void start() {}
  /// After the run: the mean load achieved until the work ended or, in the collectives' place,
  /// during a burst. In load_unit().
  virtual double finish(const Timeline& timeline) = 0;
  virtual std::vector<std::string> notes() const { return {}; }
};

using ElementLauncher = std::function<void(Stream, const ElementCall&)>;

/// A back end's kernels, which the programs hand to the harness. The makers may throw Unsupported.
struct Kernels {
  std::function<std::unique_ptr<Workload>(const ComputeSpec&, const KernelOptions&)> make_workload;
  std::function<std::unique_ptr<Load>(const LoadSpec&, bool replaces_collective)> make_load;
  ElementLauncher launch_elementwise;
  std::vector<ComputeSpec>
      units_of_work;  // to make up a layer that is given as a time; largest first
};

/// What a rank that is a Python interpreter hands to the worker.
struct PythonRank {
  const void* functions;  // an overlap_bench_functions, for every Python kernel
  int (*capture)(void*);  // makes later launches of an overlap_bench_kernel those of a CUDA graph
  const char* versions;   // "python=3.12.1,torch=2.8.0"
};

/// What a rank needs to run the user's own kernels.
struct UserCode {
  std::map<std::string, std::string> files;  // each path as it was typed, and where that is
  const PythonRank* python = nullptr;
  int rank = 0;
  int ranks = 1;
};

/// The kernel of `spec`, or its kernels one after another as one call. May throw Unsupported.
std::unique_ptr<Workload> make_call(const Kernels& kernels, const ComputeSpec& spec,
                                    const KernelOptions& options);

/// How many copies of a kernel's tensors must take turns for each to leave the cache between uses.
std::size_t copies_for_cold_cache(Bytes footprint, Bytes cache_bytes);

/// A workload whose every call finds its tensors out of the cache. Taking turns adds no work to the
/// stream, where a flush between calls would count in the run's time. Throws Unsupported.
std::unique_ptr<Workload> make_cold_workload(const Kernels& kernels, const ComputeSpec& spec,
                                             const KernelOptions& options, Bytes cache_bytes);

/// What one rank of either back end holds. The kernels go before the back end that they use.
struct LoadedBackend {
  std::unique_ptr<Backend> backend;
  Kernels kernels;
};

}  // namespace overlap
