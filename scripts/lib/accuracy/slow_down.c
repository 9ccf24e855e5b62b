// Preloaded by the part `gate` to plant a regression of 1.5 times. After each kernel, or each
// large all-reduce, the thread spins for half of the time that it took. SLOW_DOWN names which:
// compute, link, or both.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <oneapi/dnnl/dnnl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The thread's own time, so that waiting for a core is not stretched too.
static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void stretch(const char* part, double began) {
  if (strstr(getenv("SLOW_DOWN"), part) == NULL) return;
  const double end = began + 1.5 * (seconds() - began);
  while (seconds() < end) continue;
}

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int count, const dnnl_exec_arg_t* arguments) {
  static __typeof__(dnnl_primitive_execute)* real;
  if (real == NULL) real = dlsym(RTLD_NEXT, "dnnl_primitive_execute");
  const double began = seconds();
  const dnnl_status_t status = real(primitive, stream, count, arguments);
  stretch("compute", began);
  return status;
}

int MPI_Allreduce(const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm ranks) {
  const double began = seconds();
  const int status = PMPI_Allreduce(input, output, count, type, op, ranks);
  if (count > 1024) stretch("link", began);
  return status;
}
