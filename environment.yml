# A second toolchain that needs no root. scripts/test-conda builds and tests in it.
name: overlap-bench
channels:
  - conda-forge
dependencies:
  - cuda-version=12.9
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cupti-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - cudnn
  - nccl
  - openmpi=5
  - onednn=3
  - gxx=13
  - gcc=13
  - cmake
  - ninja
  - git
  - libhwloc
  - benchmark
  - cli11
  - eigen
  - fmt
  - nlohmann_json
  - simdjson
  - sqlite
  - tomlplusplus
  - zlib
  - rapidcheck
  - gtest
  - gmock
  - python
  - pytest
  - pyyaml
