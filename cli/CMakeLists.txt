tracedec_room(cli)
target_link_libraries(tracedec_cli PUBLIC tracedec_pipeline PRIVATE CLI11::CLI11 fmt::fmt)
target_compile_definitions(tracedec_cli PRIVATE TRACEDEC_VERSION="${PROJECT_VERSION}")

add_executable(tracedec main.cpp)
target_link_libraries(tracedec PRIVATE tracedec_cli)
set_target_properties(tracedec PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
tracedec_sanitize(tracedec)
# Start-up is mostly the dynamic linker's work; this leaves it less to do.
target_link_options(tracedec PRIVATE LINKER:--gc-sections,--as-needed)
