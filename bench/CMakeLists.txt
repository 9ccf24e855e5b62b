# Each after those that it uses. A layer called *_worker is the part that runs on the ranks.
add_subdirectory(commands)
add_subdirectory(page)
add_subdirectory(results)
add_subdirectory(policies)
add_subdirectory(trace)
add_subdirectory(nccl_tests)
add_subdirectory(predict)
add_subdirectory(session)
add_subdirectory(advice)
add_subdirectory(run)
add_subdirectory(explain)
add_subdirectory(tune)
add_subdirectory(report)
add_subdirectory(compare)
add_subdirectory(doctor)
add_subdirectory(accuracy)

add_program(overlap-bench main.cpp USES compare doctor kernel_specs predict report trace)
add_layer(worker worker.cpp USES doctor_worker explain_worker report run_worker tune_worker)

# A back end's worker is a program, and the same as a library for ranks that are Python.
function(add_worker backend)
  add_program(overlap-bench-${backend} ${backend}.cpp USES worker kernels_${backend})
  set(library overlap-bench-${backend}-library)
  add_library(${library} MODULE ${backend}.cpp)
  join_layers(${library} USES worker kernels_${backend})
  set_target_properties(${library} PROPERTIES PREFIX "" OUTPUT_NAME overlap-bench-${backend}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python" DEFINE_SYMBOL "")
  target_link_options(${library} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/worker.map")
endfunction()
configure_file("${PROJECT_SOURCE_DIR}/kernels/plugin/python_rank.py"
  "${PROJECT_BINARY_DIR}/python/python_rank.py" COPYONLY)

if(OVERLAP_HAS_HOST)
  add_worker(host)
endif()

if(OVERLAP_HAS_CUDA)
  add_worker(cuda)
endif()
