tracedec_room(formats)
target_link_libraries(tracedec_formats PUBLIC tracedec_core PRIVATE PkgConfig::libzstd nlohmann_json::nlohmann_json
                                                                  ${LIBARCHIVE} ${LIBBZ2} ${LIBZ} ${LIBEXPAT})
target_link_libraries(tracedec_formats PRIVATE ${LIBNETTLE} ${LIBLZMA} ${CMAKE_DL_LIBS})
set_source_files_properties(apple/keyed_archive.cpp PROPERTIES COMPILE_DEFINITIONS PLIST_SONAME="${PLIST_SONAME}")
# The static libarchive refers to all its formats, and so to libraries that the tar and zip code never calls.
target_link_options(tracedec_formats INTERFACE LINKER:--gc-sections)

# The HTML report's template: html/page/ and the flame graph library, as one source file.
set(TRACEDEC_NODE_MODULES "" CACHE PATH "A node_modules made from formats/html/package-lock.json, so that npm need not run")
find_program(NODE NAMES node nodejs REQUIRED)
if(TRACEDEC_NODE_MODULES)
  add_custom_target(html_packages)
  set(html_packages_DIR ${TRACEDEC_NODE_MODULES})
else()
  tracedec_npm_packages(html_packages ${CMAKE_CURRENT_SOURCE_DIR}/html)
endif()
file(GLOB page_sources CONFIGURE_DEPENDS html/page/*)
add_custom_command(
  OUTPUT html_template.cpp
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/html/bundle.cjs ${html_packages_DIR} html_template.cpp
  DEPENDS html_packages html/bundle.cjs html/package-lock.json ${page_sources}
  COMMENT "Bundling the HTML report's template"
  VERBATIM)
target_sources(tracedec_formats PRIVATE html_template.cpp)
set_source_files_properties(html_template.cpp PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
