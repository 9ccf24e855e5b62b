include(EmbedPage)
embed_page("${CMAKE_CURRENT_SOURCE_DIR}/output/html" "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")

# Needs neither MPI nor CUDA, so the front program starts on any login node.
add_library(overlap_front
  ../bench/compare/case_matching.cpp
  ../bench/explain/causes.cpp
  ../bench/session/fitness.cpp
  ../bench/doctor/checks.cpp
  ../bench/compare/compare_case.cpp
  ../bench/compare/compare_metric.cpp
  ../bench/compare/comparison.cpp
  ../bench/compare/comparison_warnings.cpp
  model/figures.cpp
  measure/kernel_records.cpp
  ../bench/tune/race.cpp
  measure/rank_waits.cpp
  ../bench/run/ranking.cpp
  measure/reduce_round.cpp
  ../bench/explain/stand_ins.cpp
  base/statistics.cpp
  measure/stopping.cpp
  model/summary.cpp
  ../bench/explain/symptoms.cpp
  ../bench/tune/tuning.cpp
  ../bench/tune/candidates.cpp
  config/command_line.cpp
  config/config_file.cpp
  config/csv_config.cpp
  config/expand.cpp
  config/product.cpp
  config/request.cpp
  config/settings.cpp
  config/shipped_files.cpp
  config/sum_rows.cpp
  config/toml_config.cpp
  model/axes.cpp
  model/case_names.cpp
  model/compute_spec.cpp
  base/csv.cpp
  model/data_type.cpp
  base/files.cpp
  ranks/half.cpp
  model/json.cpp
  model/knobs.cpp
  model/load_spec.cpp
  model/machine.cpp
  base/memory_limits.cpp
  model/collectives.cpp
  base/own_files.cpp
  model/sample.cpp
  base/text.cpp
  base/units.cpp
  model/variables.cpp
  ranks/keeper.cpp
  ranks/launcher.cpp
  ranks/processes.cpp
  results/chrome_trace.cpp
  ../bench/compare/report.cpp
  ../bench/run/conclusion.cpp
  output/console.cpp
  ../bench/explain/report.cpp
  ../bench/report/page.cpp
  output/page.cpp
  ../bench/explain/remedies.cpp
  ../bench/run/report.cpp
  ../bench/report/reported_run.cpp
  ../bench/run/series_table.cpp
  output/text_table.cpp
  ../bench/tune/advice.cpp
  ../bench/tune/report.cpp
  results/google_benchmark.cpp
  results/manifest.cpp
  results/result_folder.cpp
  results/row.cpp
  results/saved_run.cpp
  results/summary_table.cpp
  output/table.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")
target_link_libraries(overlap_front
  PUBLIC overlap_options
  PRIVATE benchmark::benchmark CLI11::CLI11 Eigen3::Eigen fccp::fccp nlohmann_json::nlohmann_json
          tomlplusplus::tomlplusplus)
set_source_files_properties(ranks/launcher.cpp PROPERTIES COMPILE_DEFINITIONS
  "OVERLAP_MPIEXEC=\"${MPIEXEC_EXECUTABLE}\";OVERLAP_OPEN_MPI=$<BOOL:${OVERLAP_OPEN_MPI}>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # csv.h shortens file names on purpose
  set_source_files_properties(base/csv.cpp PROPERTIES COMPILE_OPTIONS -Wno-stringop-truncation)
endif()

add_subdirectory(fusion)
add_subdirectory(import)

# What both workers share.
add_library(overlap_engine
  backend/backend.cpp
  backend/cold_cache.cpp
  backend/collective.cpp
  backend/host/host_streams.cpp
  backend/nccl_conf.cpp
  backend/nccl_log.cpp
  backend/pattern.cpp
  measure/agreement.cpp
  measure/arm_schedule.cpp
  measure/calibration.cpp
  measure/executor.cpp
  ../bench/tune/gradients.cpp
  ../bench/tune/layer_work.cpp
  measure/observe.cpp
  measure/read_timeline.cpp
  ../bench/tune/replay.cpp
  measure/runner.cpp
  measure/schedule.cpp
  ../bench/tune/search.cpp
  measure/series.cpp
  ../bench/tune/step_schedule.cpp
  measure/trial.cpp
  ranks/binding.cpp
  ranks/core_shares.cpp
  ranks/group.cpp
  ranks/host_sum.cpp
  ranks/watchdog.cpp)
target_link_libraries(overlap_engine PUBLIC overlap_front PRIVATE MPI::MPI_CXX hwloc::hwloc)

add_library(overlap_host_backend backend/host/host_backend.cpp)
target_link_libraries(overlap_host_backend PUBLIC overlap_engine PRIVATE MPI::MPI_CXX)

if(OVERLAP_HAS_CUDA)
  add_library(overlap_cuda_backend
    backend/cuda/cuda_backend.cpp
    backend/cuda/cuda_check.cpp
    backend/cuda/cuda_memory.cpp
    backend/cuda/cuda_streams.cpp
    backend/cuda/cupti.cpp
    backend/cuda/device_query.cpp
    backend/cuda/gate_kernel.cu
    backend/cuda/nccl_communicator.cpp
    backend/cuda/nccl_listener.cpp
    backend/cuda/nvml.cpp
    backend/cuda/staged_path.cpp)
  target_link_libraries(overlap_cuda_backend
    PUBLIC overlap_engine CUDA::cudart NCCL::NCCL PRIVATE ${CMAKE_DL_LIBS})
  if(TARGET CUDA::cupti AND CUDAToolkit_CUPTI_INCLUDE_DIR)  # loaded at run time, and never linked
    target_include_directories(overlap_cuda_backend SYSTEM PRIVATE "${CUDAToolkit_CUPTI_INCLUDE_DIR}")
    set_source_files_properties(backend/cuda/cupti.cpp PROPERTIES
      COMPILE_DEFINITIONS "OVERLAP_CUPTI_LIBRARY=\"${CUDA_cupti_LIBRARY}\"")
  endif()
endif()
