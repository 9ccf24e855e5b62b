#include "bench/trace/readers/nsight.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/trace/readers/sqlite_file.hpp"
#include "bench/trace/readers/trace_source.hpp"
#include "harness/base/text.hpp"

namespace overlap::inline trace {
namespace {

constexpr const char* kKernels = "CUPTI_ACTIVITY_KIND_KERNEL";

/// A global id holds the process in bits 24 to 47, and the thread below them.
std::int64_t process_of(std::int64_t global_id) { return global_id >> 24 & 0xffffff; }

/// From the first two columns.
std::optional<Span> span_in(SqliteRow row) {
  if (!row.is_integer(0) || !row.is_integer(1)) return std::nullopt;
  const Span span{row.integer(0), row.integer(1)};
  if (span.begin < -kMostNs || span.end > kMostNs || span.end < span.begin) return std::nullopt;
  return span;
}

class NsightReader {
 public:
  explicit NsightReader(const std::filesystem::path& path) : file_(path) {}

  GpuTrace read(Detail detail) {
    if (!file_.has_table("StringIds"))
      throw NotATrace("it is a SQLite database, but no export of Nsight Systems");
    file_.for_each_row("SELECT id, value FROM StringIds", [&](SqliteRow row) {
      strings_[row.integer(0)] = trace_.texts.add(row.text(1));
    });
    if (file_.has_table(kKernels)) read_kernels();
    if (trace_.devices.empty()) {
      throw InputError(
          "it holds no GPU kernels; record with nsys profile --trace=cuda,nvtx "
          "--cuda-graph-trace=node");
    }
    read_copies("CUPTI_ACTIVITY_KIND_MEMCPY");
    read_copies("CUPTI_ACTIVITY_KIND_MEMSET");
    refuse_hidden_graphs();
    if (file_.has_table("TARGET_INFO_GPU")) {
      file_.for_each_row("SELECT id, name FROM TARGET_INFO_GPU", [&](SqliteRow row) {
        trace_.device_names[static_cast<int>(row.integer(0))] = printable(row.text(1));
      });
    }
    if (detail == Detail::operators && file_.has_table("NVTX_EVENTS") &&
        file_.has_table("CUPTI_ACTIVITY_KIND_RUNTIME")) {
      read_operators();
      read_launches();
    }
    link_trace(trace_);
    return std::move(trace_);
  }

 private:
  TextId string_at(SqliteRow row, int column) const {
    const auto found = row.is_integer(column) ? strings_.find(row.integer(column)) : strings_.end();
    return found == strings_.end() ? 0 : found->second;
  }

  /// From the third and fourth columns.
  DeviceActivity& device_in(SqliteRow row) {
    return trace_.devices[{static_cast<int>(row.integer(2)), process_of(row.integer(3))}];
  }

  void read_kernels() {
    std::size_t unread = 0;
    file_.for_each_row(
        fmt::format("SELECT start, end, deviceId, globalPid, correlationId, demangledName, gridX, "
                    "gridY, gridZ, blockX, blockY, blockZ FROM {}",
                    kKernels),
        [&](SqliteRow row) {
          const auto span = span_in(row);
          const TextId name = string_at(row, 5);
          if (!span || name == 0) {
            ++unread;
            return;
          }
          device_in(row).kernels.push_back(
              {.span = *span,
               .name = name,
               .geometry = trace_.texts.add(
                   fmt::format("[{},{},{}] [{},{},{}]", row.integer(6), row.integer(7),
                               row.integer(8), row.integer(9), row.integer(10), row.integer(11))),
               .is_nccl = is_nccl_kernel(trace_.texts[name]),
               .correlation = row.is_integer(4) ? row.integer(4) : kNoId});
        });
    if (unread > 0)
      trace_.notes.push_back("Left out for lack of a name or a time: " + counted(unread, "kernel") +
                             ".");
  }

  void read_copies(const std::string& table) {
    if (!file_.has_table(table)) return;
    file_.for_each_row("SELECT start, end, deviceId, globalPid FROM " + table, [&](SqliteRow row) {
      if (const auto span = span_in(row)) device_in(row).copies.push_back(*span);
    });
  }

  /// By default a CUDA graph is one record, whose compute and collectives would pass for idle time.
  void refuse_hidden_graphs() const {
    const std::string table = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
    if (!file_.has_table(table)) return;
    file_.for_each_row("SELECT 1 FROM " + table, [](SqliteRow) {
      throw InputError(
          "it holds CUDA graphs without their kernels; record with nsys profile "
          "--cuda-graph-trace=node");
    });
  }

  /// PyTorch's emit_nvtx writes "aten::mul, seq = 3, op_id = 9, sizes = [[8, 4], []], ...".
  void read_operators() {
    const char* const text_id = file_.has_column("NVTX_EVENTS", "textId") ? "textId" : "NULL";
    file_.for_each_row(
        fmt::format("SELECT start, end, globalTid, text, {} FROM NVTX_EVENTS", text_id),
        [&](SqliteRow row) {
          const auto span = span_in(row);
          const std::string_view text =
              row.text(3).empty() ? trace_.texts[string_at(row, 4)] : row.text(3);
          constexpr std::string_view kSizes = ", sizes = ";
          const std::size_t sizes = text.find(kSizes);
          const std::size_t name_end =
              std::min({sizes, text.find(", seq = "), text.find(", op_id = ")});
          if (!span || name_end == text.npos) return;
          const std::string_view shapes =
              sizes == text.npos ? "" : text.substr(sizes + kSizes.size());
          trace_.operators.push_back(
              {.span = *span,
               .thread = trace_.texts.add(row.text(2)),
               .name = trace_.texts.add(text.substr(0, name_end)),
               .shapes = trace_.texts.add(shapes.substr(0, shapes.find(", input_op_ids")))});
        });
  }

  void read_launches() {
    file_.for_each_row(
        "SELECT start, end, globalTid, correlationId, nameId FROM CUPTI_ACTIVITY_KIND_RUNTIME",
        [&](SqliteRow row) {
          const auto span = span_in(row);
          if (!span || !row.is_integer(3)) return;
          const std::int64_t process = process_of(row.integer(2));
          const std::string& call = trace_.texts[string_at(row, 4)];
          trace_.launches.push_back({.time = span->begin,
                                     .thread = trace_.texts.add(row.text(2)),
                                     .is_graph = call.find("GraphLaunch") != call.npos,
                                     .process = process,
                                     .correlation = row.integer(3)});
        });
  }

  SqliteFile file_;
  GpuTrace trace_{.profiler = Profiler::nsight};
  std::unordered_map<std::int64_t, TextId> strings_;
};

}  // namespace

GpuTrace read_nsight(const std::filesystem::path& path, Detail detail) {
  return NsightReader(path).read(detail);
}

}  // namespace overlap::inline trace
