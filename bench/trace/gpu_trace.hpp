#pragma once

#include <map>
#include <optional>

#include "bench/trace/spans.hpp"
#include "bench/trace/string_pool.hpp"
#include "harness/base/names.hpp"

// What a profiler saw of a job's GPUs, whichever profiler it was.
namespace overlap::inline trace {

inline constexpr int kNoOperator = -1;
inline constexpr std::int64_t kNoId = -1;

/// A framework's operator, or a range that the user named, on a host thread.
struct Operator {
  Span span;
  TextId thread = 0;
  TextId name = 0;
  TextId shapes = 0;  // "[[1024, 512], []]"
  TextId types = 0;   // ["float", "Scalar"]; kept for gradients only
  bool is_annotation = false;
  int parent = kNoOperator;
  std::int64_t sequence = kNoId;  // shared by a forward operator and its backward node
  std::int64_t external_id = kNoId;
};

/// The call that launched a kernel.
struct Launch {
  Ns time = 0;
  TextId thread = 0;
  bool is_graph = false;
  std::int64_t process = 0;
  std::int64_t correlation = kNoId;
};

struct Kernel {
  Span span;
  TextId name = 0;
  TextId geometry = 0;  // "[8,1,1] [544,1,1]": grid and block
  TextId group = 0;     // the process group of a collective
  bool is_nccl = false;
  std::int64_t correlation = kNoId;
  std::int64_t external_id = kNoId;
  int launch = -1;
  int op = kNoOperator;  // the innermost that was running at the launch
};

/// Processes that each see one GPU all call it device 0.
struct DeviceId {
  int device = 0;
  std::int64_t process = 0;  // 0 where a file holds one process

  auto operator<=>(const DeviceId&) const = default;
};

struct DeviceActivity {
  std::vector<Kernel> kernels;
  std::vector<Span> copies;  // and memsets
};

enum class Profiler { pytorch, nsight };

inline Names<Profiler> spellings_of(Profiler /*tag*/) {
  return {"profiler",
          {{"PyTorch profiler", Profiler::pytorch}, {"Nsight Systems", Profiler::nsight}}};
}

/// Most of a trace is the host's side, which the summary does not need.
enum class Detail { devices, operators };

struct GpuTrace {
  Profiler profiler = Profiler::pytorch;
  std::optional<int> rank;
  int world_size = 0;
  Ns origin = 0;                               // of its times, on the wall clock
  std::map<DeviceId, DeviceActivity> devices;  // each has a kernel
  std::map<int, std::string> device_names;
  std::vector<Operator> operators;  // by thread, then start
  std::vector<Launch> launches;
  std::size_t steps = 0;
  StringPool texts;
  std::vector<std::string> notes;
};

inline constexpr std::string_view kStepPrefix = "ProfilerStep#";
inline constexpr std::string_view kGradientOperator = "torch::autograd::AccumulateGrad";

bool is_nccl_kernel(std::string_view name);

/// When the NCCL kernels ran, or the others.
SpanSet busy_time(const DeviceActivity& device, bool nccl);

/// A reader's last step: drops devices without kernels, nests the operators, and finds each
/// kernel's launch and operator.
void link_trace(GpuTrace& trace);

}  // namespace overlap::inline trace
