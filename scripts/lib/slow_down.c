// Preloaded by scripts/gate-accuracy to plant a regression of 1.5 times. Every second kernel, or
// every second large all-reduce, is done twice. SLOW_DOWN names which: compute, link, or both.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <oneapi/dnnl/dnnl.h>
#include <stdlib.h>
#include <string.h>

static int is_slow(const char* part) { return strstr(getenv("SLOW_DOWN"), part) != NULL; }

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int count, const dnnl_exec_arg_t* arguments) {
  static __typeof__(dnnl_primitive_execute)* real;
  static unsigned calls;
  if (real == NULL) real = dlsym(RTLD_NEXT, "dnnl_primitive_execute");
  if (is_slow("compute") && ++calls % 2 == 0) real(primitive, stream, count, arguments);
  return real(primitive, stream, count, arguments);
}

int MPI_Allreduce(const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm ranks) {
  static unsigned calls;
  if (count > 1024 && input != MPI_IN_PLACE && is_slow("link") && ++calls % 2 == 0)
    PMPI_Allreduce(input, output, count, type, op, ranks);
  return PMPI_Allreduce(input, output, count, type, op, ranks);
}
