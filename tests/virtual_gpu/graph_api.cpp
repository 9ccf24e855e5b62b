// Stream capture. A graph runs as the calls that it recorded, with no time on the host.

#include <algorithm>
#include <utility>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/resources.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

namespace {

std::map<const void*, Graph> graphs;

const Graph& graph_of(const void* handle, const std::string& kind) {
  require_handle(handle, kind);
  return graphs.at(handle);
}

cudaError_t destroy_graph(const void* handle, const std::string& kind) {
  destroy_handle(handle, kind);
  graphs.erase(handle);
  return cudaSuccess;
}

}  // namespace

VIRTUAL_GPU_API cudaError_t cudaStreamBeginCapture(cudaStream_t stream,
                                                   cudaStreamCaptureMode mode) {
  if (should_fail(__func__)) return cudaErrorUnknown;
  device().require_no_capture(__func__);
  if (mode == cudaStreamCaptureModeGlobal)
    broken("capture", "the global mode binds NCCL's threads too");
  device().capture = Graph{.origin = stream, .streams = {stream}};
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  std::optional<Graph> graph = std::exchange(device().capture, std::nullopt);
  if (should_fail(__func__) || !graph || graph->origin != stream)
    return cudaErrorStreamCaptureInvalidated;
  if (!graph->unjoined.empty()) broken("capture", "a stream was not joined back");
  *pGraph = static_cast<cudaGraph_t>(create_handle("graph"));
  graphs[*pGraph] = std::move(*graph);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec,
                                                          cudaGraph_t graph,
                                                          unsigned long long flags) {
  if (should_fail(__func__)) return cudaErrorMemoryAllocation;
  const Graph& recorded = graph_of(graph, "graph");
  const auto is_raised = [](cudaStream_t stream) { return device().has_high_priority(stream); };
  if ((flags & cudaGraphInstantiateFlagUseNodePriority) == 0 &&
      std::ranges::any_of(recorded.streams, is_raised))
    broken("capture", "without UseNodePriority, a stream's priority is lost");
  *pGraphExec = static_cast<cudaGraphExec_t>(create_handle("executable graph"));
  graphs[*pGraphExec] = recorded;
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t /*stream*/) {
  graph_of(graphExec, "executable graph");
  return should_fail(__func__) ? cudaErrorUnknown : cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  if (should_fail(__func__)) return cudaErrorLaunchFailure;
  device().require_no_capture(__func__);
  const Graph& graph = graph_of(graphExec, "executable graph");
  if (stream != graph.origin)
    broken("unmodelled", "a graph on another stream than it was captured on");
  device().launch(graph);
  return cudaSuccess;
}

VIRTUAL_GPU_API cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return destroy_graph(graph, "graph");
}

VIRTUAL_GPU_API cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return destroy_graph(graphExec, "executable graph");
}
