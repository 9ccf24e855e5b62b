// a = b + 3c on a GPU: overlap-bench run --compute plugin:build/libtriad-cuda.so:50000000

#include <overlap_bench_plugin.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

struct Triad {
  size_t count;
  float* values;  // a, then b, then c
};

__global__ void triad(Triad t) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < t.count) t.values[i] = t.values[t.count + i] + 3 * t.values[2 * t.count + i];
}

int say(overlap_bench_kernel* kernel, int status, const char* text) {
  std::snprintf(kernel->message, sizeof kernel->message, "%s", text);
  return status;
}

int status_of(overlap_bench_kernel* kernel, cudaError_t error) {
  if (error == cudaSuccess) return OVERLAP_BENCH_OK;
  return say(kernel, OVERLAP_BENCH_FAILED, cudaGetErrorString(error));
}

int copy(overlap_bench_kernel* kernel, float* to, const float* from, size_t count,
         cudaMemcpyKind kind) {
  const auto stream = static_cast<cudaStream_t>(kernel->stream);
  const cudaError_t error = cudaMemcpyAsync(to, from, count * sizeof(float), kind, stream);
  return status_of(kernel, error != cudaSuccess ? error : cudaStreamSynchronize(stream));
}

int set_up(overlap_bench_kernel* kernel) {
  if (kernel->device < 0) return say(kernel, OVERLAP_BENCH_SKIPPED, "it needs --backend cuda");
  const int count = *kernel->argument != '\0' ? std::atoi(kernel->argument) : 50'000'000;
  if (count <= 0) return say(kernel, OVERLAP_BENCH_FAILED, "its argument is a number of elements");
  Triad t{static_cast<size_t>(count), nullptr};
  if (cudaMalloc(&t.values, 3 * t.count * sizeof(float)) != cudaSuccess)
    return say(kernel, OVERLAP_BENCH_SKIPPED, "its tensors do not fit");
  kernel->state = new Triad(t);
  std::vector<float> values(3 * t.count);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 101);
  return copy(kernel, t.values, values.data(), values.size(), cudaMemcpyHostToDevice);
}

int launch(overlap_bench_kernel* kernel) {
  const Triad& t = *static_cast<Triad*>(kernel->state);
  triad<<<(t.count + 255) / 256, 256, 0, static_cast<cudaStream_t>(kernel->stream)>>>(t);
  return status_of(kernel, cudaGetLastError());
}

int check(overlap_bench_kernel* kernel) {
  const Triad& t = *static_cast<Triad*>(kernel->state);
  std::vector<float> a(t.count);
  const int status = copy(kernel, a.data(), t.values, t.count, cudaMemcpyDeviceToHost);
  for (size_t i = 0; status == OVERLAP_BENCH_OK && i < t.count; ++i) {
    if (a[i] != static_cast<float>((t.count + i) % 101 + 3 * ((2 * t.count + i) % 101)))
      return say(kernel, OVERLAP_BENCH_FAILED, "a is not b + 3c");
  }
  return status;
}

void tear_down(overlap_bench_kernel* kernel) {
  const Triad* const t = static_cast<Triad*>(kernel->state);
  cudaFree(t->values);
  delete t;
}

}  // namespace

const overlap_bench_functions* overlap_bench_plugin() {
  static const overlap_bench_functions functions = {OVERLAP_BENCH_PLUGIN_VERSION, set_up, launch,
                                                    check, tear_down};
  return &functions;
}
