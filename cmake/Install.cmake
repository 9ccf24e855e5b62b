# cmake --install, and CPack's .tar.gz and .deb, and the wheel. Nothing installed knows the prefix, so it can be moved.

include(GNUInstallDirs)
set(data_folder "${CMAKE_INSTALL_DATADIR}/overlap-bench")

# The program looks for the shipped configs beside itself, as in a build, and then where they are installed.
file(RELATIVE_PATH configs_from_programs
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/overlap-bench/configs")
set_property(SOURCE harness/config/shipped_files.cpp TARGET_DIRECTORY overlap_config APPEND PROPERTY
  COMPILE_DEFINITIONS "OVERLAP_CONFIGS_FROM_PROGRAMS=\"${configs_from_programs}\"")
set(python_folder "${CMAKE_INSTALL_LIBDIR}/overlap-bench")
file(RELATIVE_PATH python_from_programs
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/overlap-bench")
set_property(SOURCE harness/config/shipped_files.cpp TARGET_DIRECTORY overlap_config APPEND PROPERTY
  COMPILE_DEFINITIONS "OVERLAP_PYTHON_FROM_PROGRAMS=\"${python_from_programs}\"")
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(REAL_PATH "${PROJECT_BINARY_DIR}" real_build)
  file(REAL_PATH "${PROJECT_SOURCE_DIR}/configs" real_configs)
  file(RELATIVE_PATH configs_from_build "${real_build}" "${real_configs}")
  file(CREATE_LINK "${configs_from_build}" "${PROJECT_BINARY_DIR}/configs" SYMBOLIC COPY_ON_ERROR)
endif()

set(man_page "${PROJECT_BINARY_DIR}/overlap-bench.1")
add_custom_command(OUTPUT "${man_page}"
  COMMAND overlap-bench --man-page > "${man_page}"
  DEPENDS overlap-bench VERBATIM)
add_custom_target(man-page ALL DEPENDS "${man_page}")

foreach(program overlap-bench overlap-bench-host overlap-bench-cuda overlap-bench-bare-cuda
    overlap-bench-host-library overlap-bench-cuda-library)
  if(TARGET ${program})
    # cuDNN, NCCL and MPI are often in a conda environment or pip's folders, where the loader does not look.
    # The build gets the same RUNPATH, or CMake would pad it with an empty entry: the current folder.
    set_target_properties(${program} PROPERTIES
      INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${program} LIBRARY DESTINATION "${python_folder}")
  endif()
endforeach()
if(SKBUILD)
  # A wheel's commands find the libraries. pip builds in /tmp, where anyone could put others later.
  install(CODE [[
    file(GLOB programs "${CMAKE_INSTALL_PREFIX}/bin/*" "${CMAKE_INSTALL_PREFIX}/lib/overlap-bench/*.so")
    foreach(program ${programs})
      file(RPATH_REMOVE FILE "${program}")
    endforeach()]])
endif()
install(FILES kernels/plugin/python_rank.py DESTINATION "${python_folder}")
install(FILES kernels/plugin/overlap_bench_plugin.h TYPE INCLUDE)
install(DIRECTORY configs DESTINATION "${data_folder}" PATTERN __pycache__ EXCLUDE)
install(FILES "${man_page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES packaging/completion.bash RENAME overlap-bench
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")

set(notices "${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt")
write_notices("${notices}")
install(FILES README.md CHANGELOG.md "${notices}" TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)
# What the manual links to, where its links expect it.
install(FILES kernels/plugin/overlap_bench_plugin.h DESTINATION "${CMAKE_INSTALL_DOCDIR}/kernels/plugin")
install(FILES tests/virtual_gpu/README.md DESTINATION "${CMAKE_INSTALL_DOCDIR}/tests/virtual_gpu")
file(GLOB shipped_results results/h100-* results/host-example)
install(DIRECTORY ${shipped_results} DESTINATION "${CMAKE_INSTALL_DOCDIR}/results" PATTERN report.html EXCLUDE)

# The scripts that users run. Each is also a command, in a build as in an installation.
file(GLOB script_parts scripts/lib/torch_*.py)
install(FILES ${script_parts} scripts/lib/__init__.py scripts/lib/model_csv.py scripts/lib/gpu_checks.sh
  DESTINATION "${data_folder}/scripts/lib")
install(FILES scripts/example_models.py DESTINATION "${data_folder}/scripts")
file(RELATIVE_PATH scripts_from_programs
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/overlap-bench/scripts")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/commands")
foreach(script export_model.py gpu-check validate_ddp.py)
  install(PROGRAMS scripts/${script} DESTINATION "${data_folder}/scripts")
  cmake_path(GET script STEM name)
  string(REPLACE _ - name overlap-bench-${name})
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/scripts/${script}" "${PROJECT_BINARY_DIR}/${name}" SYMBOLIC)
  if(NOT SKBUILD)  # a wheel holds no links, and has entry points
    file(CREATE_LINK "${scripts_from_programs}/${script}" "${PROJECT_BINARY_DIR}/commands/${name}" SYMBOLIC)
    install(FILES "${PROJECT_BINARY_DIR}/commands/${name}" TYPE BIN)
  endif()
endforeach()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_CONTACT "The overlap-bench developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "measure how compute and collectives slow each other")
set(CPACK_PACKAGE_DESCRIPTION "Runs deep-learning kernels beside NCCL or MPI collectives, and says how
much they slow each other, why, and which bucket size to set.")
set(CPACK_PACKAGE_FILE_NAME "overlap-bench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The launcher is run, not linked, so dpkg-shlibdeps cannot see it.
if(OVERLAP_OPEN_MPI)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
elseif(OVERLAP_HAS_RANKS)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
