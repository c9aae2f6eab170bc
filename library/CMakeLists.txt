tracedec_room(library)
target_link_libraries(tracedec_library PUBLIC tracedec_pipeline PRIVATE fmt::fmt)
target_compile_definitions(tracedec_library PRIVATE TRACEDEC_VERSION="${PROJECT_VERSION}")

if(TRACEDEC_SANITIZE)
  return()
endif()
add_library(tracedec_shared SHARED $<TARGET_OBJECTS:tracedec_library>)
target_link_libraries(tracedec_shared PUBLIC tracedec_api PRIVATE tracedec_pipeline fmt::fmt)
# The soname's number rises when a C++ type changes its layout.
set_target_properties(tracedec_shared PROPERTIES OUTPUT_NAME tracedec EXPORT_NAME tracedec VERSION ${PROJECT_VERSION}
                      SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINKER_LANGUAGE CXX
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The script keeps the static LLVM and OpenCSD to the library, so that a host may have others.
target_link_options(tracedec_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                            LINKER:--gc-sections,--as-needed,--no-undefined)
add_library(tracedec::tracedec ALIAS tracedec_shared)
