find_package(nlohmann_json REQUIRED)

# qemu loads it, and qemu has no sanitizer runtime.
add_library(qemu_plugin MODULE qemu/plugin.cpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(tracedec_generator STATIC ${sources})
target_include_directories(tracedec_generator PUBLIC ..)
target_link_libraries(tracedec_generator PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(qemu_process.cpp PROPERTIES
                            COMPILE_DEFINITIONS TRACEDEC_QEMU_PLUGIN="$<TARGET_FILE:qemu_plugin>")
set_source_files_properties(generate.cpp PROPERTIES
                            COMPILE_DEFINITIONS TRACEDEC_WORKLOADS="${PROJECT_BINARY_DIR}/testdata/workloads")
add_dependencies(tracedec_generator qemu_plugin workloads)
tracedec_sanitize(tracedec_generator)

add_executable(tracedec-generate main.cpp)
target_link_libraries(tracedec-generate PRIVATE tracedec_generator CLI11::CLI11 fmt::fmt)
set_target_properties(tracedec-generate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
tracedec_sanitize(tracedec-generate)
# Only option parsing is here, and optimising that takes long.
target_compile_options(tracedec-generate PRIVATE -O0)
