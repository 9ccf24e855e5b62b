/* a = b + 3c on the CPU: overlap-bench run --backend host --compute
 * plugin:build/libtriad.so:1000000 */

#include <overlap_bench_plugin.h>
#include <stdio.h>
#include <stdlib.h>

struct triad {
  size_t count;
  float values[]; /* a, then b, then c */
};

static int say(struct overlap_bench_kernel* kernel, int status, const char* text) {
  snprintf(kernel->message, sizeof kernel->message, "%s", text);
  return status;
}

static int set_up(struct overlap_bench_kernel* kernel) {
  if (kernel->device >= 0) return say(kernel, OVERLAP_BENCH_SKIPPED, "it needs --backend host");
  const int count = *kernel->argument != '\0' ? atoi(kernel->argument) : 1000000;
  if (count <= 0) return say(kernel, OVERLAP_BENCH_FAILED, "its argument is a number of elements");
  struct triad* triad = malloc(sizeof *triad + 3 * (size_t)count * sizeof(float));
  if (triad == NULL) return say(kernel, OVERLAP_BENCH_SKIPPED, "its tensors do not fit");
  triad->count = (size_t)count;
  for (size_t i = 0; i < 3 * triad->count; ++i) triad->values[i] = (float)(i % 101);
  kernel->state = triad;
  return OVERLAP_BENCH_OK;
}

static int launch(struct overlap_bench_kernel* kernel) {
  struct triad* triad = kernel->state;
  const size_t n = triad->count;
  float* a = triad->values;
  for (size_t i = 0; i < n; ++i) a[i] = a[n + i] + 3 * a[2 * n + i];
  return OVERLAP_BENCH_OK;
}

static int check(struct overlap_bench_kernel* kernel) {
  const struct triad* triad = kernel->state;
  const size_t n = triad->count;
  for (size_t i = 0; i < n; ++i) {
    if (triad->values[i] != (float)((n + i) % 101 + 3 * ((2 * n + i) % 101)))
      return say(kernel, OVERLAP_BENCH_FAILED, "a is not b + 3c");
  }
  return OVERLAP_BENCH_OK;
}

static void tear_down(struct overlap_bench_kernel* kernel) { free(kernel->state); }

const struct overlap_bench_functions* overlap_bench_plugin(void) {
  static const struct overlap_bench_functions functions = {OVERLAP_BENCH_PLUGIN_VERSION, set_up,
                                                           launch, check, tear_down};
  return &functions;
}
