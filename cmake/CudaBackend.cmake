# The CUDA toolkit, cuDNN and NCCL. Sets OVERLAP_HAS_CUDA.

set(OVERLAP_HAS_CUDA OFF)

macro(give_up_on_cuda reason)
  if(NOT OVERLAP_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "The cuda back end needs ${reason}")
  endif()
  message(STATUS "Leaving out the cuda back end: it needs ${reason}")
  return()
endmacro()

# Makes the target NAME::NAME from NAME_ROOT, the toolkit, conda, pip or the system, in that order.
# pip's copies have no unversioned link, so the versioned names are tried too.
function(find_nvidia_library name header)
  string(TOLOWER ${name} folder)
  set(roots ${${name}_ROOT} $ENV{${name}_ROOT} "${CUDAToolkit_LIBRARY_DIR}/.." $ENV{CONDA_PREFIX})
  foreach(site IN LISTS python_sites)
    list(APPEND roots "${site}/nvidia/${folder}")
  endforeach()
  foreach(root IN LISTS roots)
    find_path(${name}_INCLUDE_DIR ${header} PATHS "${root}/include" NO_DEFAULT_PATH)
  endforeach()
  find_path(${name}_INCLUDE_DIR ${header})
  # The library beside the header comes first, so that the two are of one version.
  find_library(${name}_LIBRARY NAMES ${folder} ${ARGN} NAMES_PER_DIR
    HINTS "${${name}_INCLUDE_DIR}/../lib" "${${name}_INCLUDE_DIR}/../lib64" NO_DEFAULT_PATH)
  find_library(${name}_LIBRARY NAMES ${folder} ${ARGN})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(${name}::${name} SHARED IMPORTED)
    set_target_properties(${name}::${name} PROPERTIES
      IMPORTED_LOCATION "${${name}_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
    message(STATUS "Found ${name}: ${${name}_LIBRARY}")
  endif()
endfunction()

if(NOT OVERLAP_CUDA OR NOT OVERLAP_HAS_RANKS)
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublasLt)
  give_up_on_cuda("the CUDA toolkit 12 or newer, with cuBLAS (set CUDAToolkit_ROOT)")
endif()

set(python python3)
if(SKBUILD)
  set(python "${Python_EXECUTABLE}" -E)  # past pip's isolation, to the libraries that PyTorch installed
endif()
execute_process(COMMAND ${python} -c "import sys; print(';'.join(filter(None, sys.path)), end='')"
  OUTPUT_VARIABLE python_sites ERROR_QUIET)
find_nvidia_library(CUDNN cudnn.h libcudnn.so.9 libcudnn.so.8)
find_nvidia_library(NCCL nccl.h libnccl.so.2)
if(NOT TARGET CUDNN::CUDNN OR NOT TARGET NCCL::NCCL)
  set(major ${CUDAToolkit_VERSION_MAJOR})
  set(cudnn nvidia-cudnn-cu${major})
  if(major LESS 13)  # the last toolkit for Volta, which cuDNN 9.11 drops
    set(cudnn "'${cudnn}<9.11'")
  endif()
  give_up_on_cuda("cuDNN and NCCL: pip install ${cudnn} nvidia-nccl-cu${major}, or set CUDNN_ROOT and NCCL_ROOT")
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # The two small kernels of our own. Newer GPUs compile the PTX of the last entry.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  if(CUDAToolkit_VERSION_MAJOR LESS 13)
    list(PREPEND CMAKE_CUDA_ARCHITECTURES 70-real)
  endif()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(PREPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
endif()
set(CMAKE_CUDA_STANDARD 17)  # CMake asks nvcc for C++20 only from 3.25.2
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
enable_language(CUDA)
find_file(NVTX_HEADER nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
add_notice_for("${NVTX_HEADER}")
set(OVERLAP_HAS_CUDA ON)
