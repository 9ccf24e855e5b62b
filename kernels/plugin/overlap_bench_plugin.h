/* A kernel of your own for overlap-bench: --compute plugin:LIBRARY[:ARGUMENT]
 *
 * The library defines overlap_bench_plugin(), and links nothing of ours. Every rank loads it, and
 * makes all calls from one thread. Several kernels can be alive at once, so keep data in `state`.
 */
#ifndef OVERLAP_BENCH_PLUGIN_H
#define OVERLAP_BENCH_PLUGIN_H

/* NOLINTBEGIN: this is C */
#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only add members at the ends of the structs, and go on loading this one. */
#define OVERLAP_BENCH_PLUGIN_VERSION 1

/* What set_up, launch and check return. With anything but OK, `message` says why. */
#define OVERLAP_BENCH_OK 0
/* From check, the output is wrong and the case fails. From the others, every rank ends. */
#define OVERLAP_BENCH_FAILED 1
/* From set_up, it cannot run here and the case is skipped. From check, there is no telling. */
#define OVERLAP_BENCH_SKIPPED 2

#define OVERLAP_BENCH_MESSAGE_BYTES 8192

struct overlap_bench_kernel {
  const char* argument; /* what followed the library's name; may be empty */
  int rank;
  int ranks;
  int device;   /* the CUDA device, which is current; -1 on the host back end */
  int threads;  /* on the host back end, the cores that this rank has; else 1 */
  void* stream; /* a cudaStream_t, the same in every call; NULL on the host back end */
  void* state;  /* yours */
  char message[OVERLAP_BENCH_MESSAGE_BYTES];
};

struct overlap_bench_functions {
  int version; /* OVERLAP_BENCH_PLUGIN_VERSION */

  /* Allocates and fills the tensors. It may synchronise. Unless it is OK, nothing else is called.
   */
  int (*set_up)(struct overlap_bench_kernel* kernel);

  /* One call, with the same work every time. On a GPU it enqueues on `stream` and returns: it does
   * not allocate or wait, and joins any other stream back. On the host it returns when done. */
  int (*launch)(struct overlap_bench_kernel* kernel);

  /* Whether the last call, which has finished, left the right output. May be NULL. */
  int (*check)(struct overlap_bench_kernel* kernel);

  void (*tear_down)(struct overlap_bench_kernel* kernel);
};

__attribute__((visibility("default"))) const struct overlap_bench_functions* overlap_bench_plugin(
    void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
