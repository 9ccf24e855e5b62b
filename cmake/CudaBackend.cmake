# The CUDA toolkit, cuDNN and NCCL. Sets OVERLAP_HAS_CUDA.

set(OVERLAP_HAS_CUDA OFF)

# Says what the back end lacks. That is an error where it was asked for, and beside a driver, where
# the program would choose it.
function(leave_out_cuda)
  list(JOIN ARGN "\n  - " missing)
  if(NOT OVERLAP_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "The cuda back end needs:\n  - ${missing}")
  endif()
  # The files that choose_backend() goes by.
  find_file(driver NAMES proc/driver/nvidia/version dev/nvidiactl usr/lib/wsl/lib/libcuda.so.1
    PATHS / NO_DEFAULT_PATH NO_CACHE CMAKE_FIND_ROOT_PATH_BOTH)
  if(NOT driver)
    list(JOIN ARGN "; " missing)
    message(STATUS "Leaving out the cuda back end: it needs ${missing}")
    return()
  endif()
  if(SKBUILD)
    set(opt_out "add this to the same command:\n  --config-settings=cmake.define.OVERLAP_CUDA=OFF")
  else()
    set(opt_out "run this, and then build again:\n  cmake -DOVERLAP_CUDA=OFF \"${PROJECT_BINARY_DIR}\"")
  endif()
  message(FATAL_ERROR "This box has an NVIDIA driver, but the cuda back end needs:\n  - ${missing}\n"
    "The release wheels need no toolkit. Without the cuda back end, only --backend host measures, on the "
    "CPU. To build without it, ${opt_out}")
endfunction()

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

if(NOT OVERLAP_CUDA)
  return()
endif()

# All that is missing is named at once, since every try costs the user an installation.
set(missing ${OVERLAP_RANKS_LACK})
set(cudnn_remedy "set CUDNN_ROOT")
set(nccl_remedy "set NCCL_ROOT")
find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  list(APPEND missing "nvcc and the CUDA toolkit, 12 or newer (install it, or set CUDAToolkit_ROOT)")
elseif(CUDAToolkit_VERSION_MAJOR LESS 12)
  list(APPEND missing "CUDA 12 or newer, but ${CUDAToolkit_NVCC_EXECUTABLE} is ${CUDAToolkit_VERSION} \
(set CUDAToolkit_ROOT, in a new build folder)")
else()
  if(NOT TARGET CUDA::cublasLt)
    list(APPEND missing "cuBLAS, which the toolkit of ${CUDAToolkit_NVCC_EXECUTABLE} lacks")
  endif()
  find_file(NVTX_HEADER nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(NOT NVTX_HEADER)
    list(APPEND missing "NVTX, which the toolkit of ${CUDAToolkit_NVCC_EXECUTABLE} lacks")
  endif()
  set(cudnn nvidia-cudnn-cu${CUDAToolkit_VERSION_MAJOR})
  if(CUDAToolkit_VERSION_MAJOR LESS 13)  # the last toolkit for Volta, which cuDNN 9.11 drops
    set(cudnn "'${cudnn}<9.11'")
  endif()
  string(PREPEND cudnn_remedy "pip install ${cudnn}, or ")
  string(PREPEND nccl_remedy "pip install nvidia-nccl-cu${CUDAToolkit_VERSION_MAJOR}, or ")
endif()

set(python python3)
if(SKBUILD)
  set(python "${Python_EXECUTABLE}" -E)  # past pip's isolation, to the libraries that PyTorch installed
endif()
execute_process(COMMAND ${python} -c "import sys; print(';'.join(filter(None, sys.path)), end='')"
  OUTPUT_VARIABLE python_sites ERROR_QUIET)
find_nvidia_library(CUDNN cudnn.h libcudnn.so.9 libcudnn.so.8)
find_nvidia_library(NCCL nccl.h libnccl.so.2)
if(NOT TARGET CUDNN::CUDNN)
  list(APPEND missing "cuDNN (${cudnn_remedy})")
endif()
if(NOT TARGET NCCL::NCCL)
  list(APPEND missing "NCCL (${nccl_remedy})")
endif()
if(missing)
  leave_out_cuda(${missing})
  return()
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
add_notice_for("${NVTX_HEADER}")
set(OVERLAP_HAS_CUDA ON)
