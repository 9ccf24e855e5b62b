# The compilers of the release wheels. scripts/wheel adds the version of CUDA.
name: overlap-bench-wheel
channels:
  - conda-forge
dependencies:
  - sysroot_linux-64=2.28
  - gcc_linux-64=13
  - gxx_linux-64=13
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cupti-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libsqlite
  - tomlplusplus=3.3
  - zlib
