# Starts the ranks, and needs no MPI library, so that the front program runs on any login node.
add_layer(launch keeper.cpp launcher.cpp USES plan)
set_source_files_properties(launcher.cpp PROPERTIES COMPILE_DEFINITIONS
  "OVERLAP_MPIEXEC=\"${MPIEXEC_EXECUTABLE}\";OVERLAP_OPEN_MPI=$<BOOL:${OVERLAP_OPEN_MPI}>")

add_layer(ranks
  binding.cpp group.cpp host_sum.cpp watchdog.cpp
  USES launch
  PRIVATE Eigen3::Eigen hwloc::hwloc MPI::MPI_CXX)
