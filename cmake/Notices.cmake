# THIRD-PARTY-NOTICES.txt: the notices of the libraries whose code is in our programs and pages.

set(OVERLAP_ALSO_EMBEDDED "" CACHE STRING "A file of each further library that a package will hold")

# Any one file of a library leads to its package.
function(add_notice_for)
  set_property(GLOBAL APPEND PROPERTY embedded_files ${ARGN})
endfunction()

function(write_notices output)
  get_property(files GLOBAL PROPERTY embedded_files)
  list(JOIN files "\n" lines)
  file(WRITE "${PROJECT_BINARY_DIR}/embedded-files.txt" "${lines}\n")  # scripts/bundle adds its own
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/packaging/notices.sh" ${files} ${OVERLAP_ALSO_EMBEDDED}
    OUTPUT_FILE "${output}" ERROR_VARIABLE missing RESULT_VARIABLE failed)
  if(failed AND OVERLAP_WERROR)
    message(FATAL_ERROR "${missing}")
  elseif(failed)
    message(WARNING "${missing}Add those to ${output} before you pass this build on.")
  endif()
endfunction()
