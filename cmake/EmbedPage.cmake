# Writes the C++ source that holds report.html's page, with Vega's modules inside it.
function(embed_page folder output)
  find_path(VEGA_DIR vega-view.min.js PATHS /usr/share/javascript/vega NO_CMAKE_FIND_ROOT_PATH)
  set(d3_modules array collection color dsv format geo interpolate path scale shape time time-format timer)
  set(vega "")
  # Debian ships the modules but no bundle. charts.js loads these as CommonJS.
  foreach(module canvas dataflow encode event-selector expression format functions loader parser
      runtime scale scenegraph selections statistics time transforms util view view-transforms)
    set(path "${VEGA_DIR}/vega-${module}.min.js")
    if(NOT EXISTS "${path}")
      string(REPLACE "vega-selections." "vega-selection." path "${path}")  # its name in 5.22
    endif()
    if(NOT EXISTS "${path}")
      message(STATUS "Leaving out the charts of report.html: they need Vega (libjs-vega, or set VEGA_DIR)")
      set(vega "")
      break()
    endif()
    file(READ "${path}" text)
    string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" text "${text}")
    string(APPEND vega "\"vega-${module}\": function (exports, module, require) {\n${text}},\n")
  endforeach()
  if(vega)
    # Those hold parts of D3, which Debian's notice for Vega leaves out.
    list(TRANSFORM d3_modules REPLACE ".+" "/usr/share/nodejs/d3-\\0/package.json" OUTPUT_VARIABLE d3)
    file(GLOB d3 ${d3})
    add_notice_for("${VEGA_DIR}/vega-view.min.js" ${d3})
  endif()

  foreach(file page.html page.css blocks.js charts.js answers.js sweeps.js timelines.js page.js)
    string(REPLACE "." "_" name ${file})
    file(READ "${folder}/${file}" ${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${file}")
  endforeach()
  set(data ")page\";\nconst char* const overlap::kPageAfterData = R\"page(")
  string(CONFIGURE "${page_html}" page @ONLY)
  file(WRITE "${output}.new" "#include \"bench/page/page_file.hpp\"
const char* const overlap::kPageBeforeData = R\"page(${page})page\";\n")
  file(COPY_FILE "${output}.new" "${output}" ONLY_IF_DIFFERENT)
endfunction()
