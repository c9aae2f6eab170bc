tracedec_room(cli)
target_link_libraries(tracedec_cli PUBLIC tracedec_pipeline PRIVATE CLI11::CLI11 fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(tracedec_cli PRIVATE TRACEDEC_VERSION="${PROJECT_VERSION}")

add_executable(tracedec main.cpp)
target_link_libraries(tracedec PRIVATE tracedec_cli)
set_target_properties(tracedec PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
tracedec_sanitize(tracedec)
# Start-up is mostly the dynamic linker's work; this leaves it less to do.
target_link_options(tracedec PRIVATE LINKER:--gc-sections,--as-needed)
# For plug-ins. All that is not API is hidden.
target_link_options(tracedec PRIVATE LINKER:--export-dynamic-symbol=_ZN8tracedec*,--export-dynamic-symbol=_ZNK8tracedec*)
add_executable(tracedec::program ALIAS tracedec)

if(TRACEDEC_SANITIZE)
  return()
endif()
add_executable(tracedec-manuals manuals/main.cpp)
target_link_libraries(tracedec-manuals PRIVATE tracedec_cli)
add_custom_command(
  OUTPUT tracedec.1 tracedec.bash _tracedec tracedec.fish
  COMMAND tracedec-manuals ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS tracedec-manuals
  COMMENT "Writing the manual page and the completions")
add_custom_target(tracedec_manuals ALL DEPENDS tracedec.1)
