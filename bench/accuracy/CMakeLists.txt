add_layer(yardstick yardstick.cpp USES measure output PRIVATE benchmark::benchmark)

if(OVERLAP_HAS_HOST)
  add_program(overlap-bench-bare-host host.cpp USES yardstick kernels_host)
endif()

if(OVERLAP_HAS_CUDA)
  add_program(overlap-bench-bare-cuda cuda.cpp USES yardstick kernels_cuda)
endif()
