add_layer(bare_loops bare_loops.cpp USES measure output PRIVATE benchmark::benchmark)

if(OVERLAP_HAS_HOST)
  add_program(overlap-bench-bare-host host.cpp USES bare_loops kernels_host PRIVATE oneDNN::oneDNN)
endif()

if(OVERLAP_HAS_CUDA)
  add_program(overlap-bench-bare-cuda cuda.cpp USES bare_loops kernels_cuda)
endif()
