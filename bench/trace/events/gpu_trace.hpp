#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "bench/trace/events/spans.hpp"
#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/data_type.hpp"

namespace overlap {

/// A text in a StringPool. 0 is the empty text.
using TextId = std::uint32_t;

/// Holds each text once, since a trace repeats a few long names millions of times.
class StringPool {
 public:
  StringPool() = default;
  StringPool(StringPool&&) noexcept = default;
  StringPool& operator=(StringPool&&) noexcept = default;

  TextId add(std::string_view text) {
    if (text.empty()) return 0;
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const auto next = static_cast<TextId>(texts_.size());
    const auto [entry, is_new] = ids_.emplace(texts_.emplace_back(printable(text)), next);
    if (!is_new) texts_.pop_back();
    return entry->second;
  }

  const std::string& operator[](TextId id) const { return texts_[id]; }

 private:
  std::deque<std::string> texts_{""};  // never moves its elements, to which the keys point
  std::unordered_map<std::string_view, TextId> ids_;
};

struct ElementType {
  Bytes bytes;
  std::optional<DataType> dtype = {};  // where it is one that we run
};

/// From any framework's spelling: "float32", "Float" or "c10::BFloat16".
std::optional<ElementType> element_type(std::string_view name);

using Extents = std::vector<std::int64_t>;

/// An operator's inputs, from "[[256, 10], []]". Of a list of tensors, the first counts.
std::vector<Extents> input_shapes(std::string_view shapes);
/// The same from ["float", "Scalar"].
std::vector<std::string> input_types(std::string_view types);

/// Nothing for a size that no tensor has.
std::optional<Bytes> tensor_bytes(const Extents& shape, Bytes element);
/// From "[256, 10]", or "[]" for a scalar. Also nothing for an unknown type, or a shape that is not
/// one.
std::optional<Bytes> tensor_bytes(std::string_view shape, std::string_view type);

// What a profiler saw of a job's GPUs, whichever profiler it was.

inline constexpr int kNoOperator = -1;
inline constexpr std::int64_t kNoId = -1;

inline constexpr int kNoMessage = -1;

inline constexpr int kNoPeer = -1;

enum class PeerSide { none, send, receive };

/// What a trace says of one collective.
struct TracedMessage {
  std::string kind;                 // as collective_named spells it; empty where unknown
  std::optional<Bytes> bytes = {};  // as nccl-tests counts them: the larger of input and output
  std::optional<DataType> dtype = {};
  int ranks = 0;
  bool ranks_assumed = false;  // to be the whole job's
  bool is_uneven = false;      // an all-to-all whose ranks exchange different amounts
  PeerSide side = PeerSide::none;
  int peer = kNoPeer;           // of a send or a receive, in the whole job
  Bytes input = 0, output = 0;  // the elements that this rank gives to and gets from an all-to-all

  void set_all_to_all_sides(Bytes in, Bytes out) {
    input = in;
    output = out;
    is_uneven = in != out;
  }

  /// A send and its receive are the same message.
  auto identity() const { return std::tie(kind, bytes, dtype, ranks, ranks_assumed, is_uneven); }
  auto operator<=>(const TracedMessage& other) const { return identity() <=> other.identity(); }
  bool operator==(const TracedMessage& other) const { return identity() == other.identity(); }
};

/// A framework's operator, or a range that the user named, on a host thread.
struct Operator {
  Span span;
  TextId thread = 0;
  TextId name = 0;
  TextId shapes = 0;   // "[[1024, 512], []]"
  TextId types = 0;    // ["float", "Scalar"]
  TextId strides = 0;  // like the shapes
  TextId values = 0;   // of the inputs that are no tensors; kept for convolutions and collectives
  bool is_annotation = false;
  int parent = kNoOperator;
  int message = kNoMessage;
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

/// What shows that a kernel is communication.
enum class CommSign { none, metadata, name, flag };

inline Names<CommSign> spellings_of(CommSign /*tag*/) {
  using enum CommSign;
  return {"sign", {{"nothing", none}, {"metadata", metadata}, {"name", name}, {"--comm", flag}}};
}

/// Or a copy, or work of the host that stands for one.
struct Kernel {
  Span span;
  TextId name = 0;
  TextId geometry = 0;  // "[8,1,1] [544,1,1]": grid and block
  TextId stream = 0;
  TextId group = 0;  // the process group of a collective
  std::int64_t blocks = 0;
  std::int64_t correlation = kNoId;
  std::int64_t external_id = kNoId;
  int message = kNoMessage;
  int range = -1;  // the comm_range that holds it
  int launch = -1;
  int op = kNoOperator;  // the innermost that was running at the launch
  CommSign sign = CommSign::none;
  bool has_own_stream = false;  // and not just a row of the viewer, which streams may share
  bool is_nccl = false;
  bool is_copy = false;
  bool on_host = false;

  bool is_comm() const { return sign != CommSign::none; }
};

/// Processes that each see one GPU all call it device 0.
struct DeviceId {
  int device = 0;
  std::int64_t process = 0;  // 0 where a file holds one process
  std::string source = {};   // what else tells the processes of a merged file apart

  auto operator<=>(const DeviceId&) const = default;
};

/// The GPU's side of an annotation such as "nccl:all_gather".
struct CommRange {
  Span span;
  TextId stream = 0;
  TextId name = 0;
};

struct DeviceActivity {
  std::vector<Kernel> kernels;  // by start; with the copies that are communication
  std::vector<Kernel> copies;   // and memsets
  std::vector<CommRange> comm_ranges;
  std::optional<int> rank;  // where its own events give one
};

/// A training step that the profile marks.
struct StepMark {
  Span span;
  std::int64_t number = 0;
  std::int64_t process = 0;
  bool on_gpu = false;  // and otherwise on the host, which runs ahead
};

enum class Profiler { pytorch, pytorch_on_cpus, nsight, xla };

inline Names<Profiler> spellings_of(Profiler /*tag*/) {
  using enum Profiler;
  return {"profiler",
          {{"PyTorch profiler", pytorch},
           {"PyTorch CPU", pytorch_on_cpus},
           {"Nsight Systems", nsight},
           {"XLA profiler", xla}}};
}

/// Most of a trace is the host's side. The summary keeps only the operators that show what is sent,
/// and by which framework.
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
  std::vector<TracedMessage> messages;
  std::vector<StepMark> steps;
  std::size_t unread_kernels = 0;
  bool is_cut = false;  // at its profiler's limit of events
  StringPool texts;
  std::vector<std::string> notes;

  int add_message(TracedMessage message) {
    messages.push_back(std::move(message));
    return static_cast<int>(messages.size()) - 1;
  }
  /// When the host asked for it, where the trace says so.
  Ns issue_time(const Kernel& kernel) const {
    return kernel.launch < 0 ? kernel.span.begin
                             : launches[static_cast<std::size_t>(kernel.launch)].time;
  }
  const Operator* operator_at(int place) const {
    return place == kNoOperator ? nullptr : &operators[static_cast<std::size_t>(place)];
  }
};

/// A note with these words is shown within the answer.
inline constexpr std::string_view kFiguresAreWrong = "these figures are wrong";

inline constexpr std::string_view kStepPrefix = "ProfilerStep#";
inline constexpr std::string_view kGradientOperator = "torch::autograd::AccumulateGrad";

inline constexpr std::string_view kCommPrefix = "nccl:";
/// The calls of torch.distributed, whichever library then communicates.
inline constexpr std::string_view kIssuePrefix = "c10d::";

/// When communication ran, or compute.
SpanSet busy_time(const DeviceActivity& device, bool comm);

/// The stream with most compute kernels, and of equals the one that starts first.
TextId main_stream(const DeviceActivity& device);

/// Nests the operators, and finds each kernel's launch and operator.
void link_trace(GpuTrace& trace);

}  // namespace overlap
