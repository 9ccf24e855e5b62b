# A test file that no list names would never run, and nothing would show it.

# Stops configuring if a file below this folder matches a pattern, and is neither LISTED by its full
# path nor a source of a target of this folder. A new file makes the next build configure again.
function(require_listed_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "PATTERNS;LISTED")
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source NORMALIZE)
      list(APPEND arg_LISTED "${source}")
    endforeach()
  endforeach()
  file(GLOB_RECURSE unlisted CONFIGURE_DEPENDS ${arg_PATTERNS})
  list(REMOVE_ITEM unlisted ${arg_LISTED})
  if(unlisted)
    list(JOIN unlisted "\n  " names)
    message(FATAL_ERROR "These tests would never run. List them in ${CMAKE_CURRENT_LIST_FILE}:\n  ${names}")
  endif()
endfunction()
