# -DOVERLAP_SANITIZE=address,undefined or thread. scripts/sanitize builds and runs both.

set(OVERLAP_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")
if(OVERLAP_SANITIZE)
  set(flags -fsanitize=${OVERLAP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  target_compile_options(overlap_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  # An index past a vector's size but within its capacity is invisible to ASan.
  target_compile_definitions(overlap_options INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(overlap_options INTERFACE -fsanitize=${OVERLAP_SANITIZE})
endif()
