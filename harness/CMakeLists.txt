include(EmbedPage)
embed_page("${CMAKE_CURRENT_SOURCE_DIR}/report/html" "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")

# Needs neither MPI nor CUDA, so the front program starts on any login node.
add_library(overlap_front
  analysis/case_matching.cpp
  analysis/causes.cpp
  analysis/checkup_machine.cpp
  analysis/checkup_measured.cpp
  analysis/compare_case.cpp
  analysis/compare_metric.cpp
  analysis/comparison.cpp
  analysis/comparison_warnings.cpp
  analysis/figures.cpp
  analysis/kernel_records.cpp
  analysis/race.cpp
  analysis/rank_waits.cpp
  analysis/ranking.cpp
  analysis/reduce_round.cpp
  analysis/stand_ins.cpp
  analysis/statistics.cpp
  analysis/stopping.cpp
  analysis/summary.cpp
  analysis/symptoms.cpp
  analysis/tuning.cpp
  config/candidates.cpp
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
  core/axes.cpp
  core/case_names.cpp
  core/compute_spec.cpp
  core/csv.cpp
  core/data_type.cpp
  core/files.cpp
  core/half.cpp
  core/json.cpp
  core/knobs.cpp
  core/load_spec.cpp
  core/machine.cpp
  core/memory_limits.cpp
  core/messages.cpp
  core/own_files.cpp
  core/sample.cpp
  core/text.cpp
  core/units.cpp
  core/variables.cpp
  ranks/keeper.cpp
  ranks/launcher.cpp
  ranks/processes.cpp
  report/chrome_trace.cpp
  report/comparison_report.cpp
  report/conclusion.cpp
  report/console.cpp
  report/explanation_report.cpp
  report/html_report.cpp
  report/page.cpp
  report/remedies.cpp
  report/report.cpp
  report/reported_run.cpp
  report/series_table.cpp
  report/text_table.cpp
  report/tuning_advice.cpp
  report/tuning_report.cpp
  results/google_benchmark.cpp
  results/manifest.cpp
  results/result_folder.cpp
  results/row.cpp
  results/saved_run.cpp
  results/summary_table.cpp
  results/table.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/html_page.cpp")
target_link_libraries(overlap_front
  PUBLIC overlap_options
  PRIVATE benchmark::benchmark CLI11::CLI11 Eigen3::Eigen fccp::fccp nlohmann_json::nlohmann_json
          tomlplusplus::tomlplusplus)
set_source_files_properties(ranks/launcher.cpp PROPERTIES COMPILE_DEFINITIONS
  "OVERLAP_MPIEXEC=\"${MPIEXEC_EXECUTABLE}\";OVERLAP_OPEN_MPI=$<BOOL:${OVERLAP_OPEN_MPI}>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # csv.h shortens file names on purpose
  set_source_files_properties(core/csv.cpp PROPERTIES COMPILE_OPTIONS -Wno-stringop-truncation)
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
  measure/gradients.cpp
  measure/layer_work.cpp
  measure/observe.cpp
  measure/read_timeline.cpp
  measure/replay.cpp
  measure/runner.cpp
  measure/schedule.cpp
  measure/search.cpp
  measure/series.cpp
  measure/step_schedule.cpp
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
