# The sources of each folder here.
function(fuzz_library folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(fuzz_${folder} OBJECT ${sources})
  target_include_directories(fuzz_${folder} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_${folder} PUBLIC tracedec_api fmt::fmt ${ARGN})
  tracedec_sanitize(fuzz_${folder})
  target_compile_options(fuzz_${folder} PRIVATE -O0)
endfunction()

function(fuzz_program name)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE fuzz_common ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# The tests' own helpers and writers. clang-tidy sees them there.
set(borrowed support/files.cpp support/shell.cpp recorded/program_path.cpp apple/bundle_writer.cpp
             formats/perf/perf_file.cpp lttng/ctf_writer.cpp system/toy_code.cpp system/world.cpp)
list(TRANSFORM borrowed PREPEND ${PROJECT_SOURCE_DIR}/tests/)
add_library(fuzz_borrowed STATIC ${borrowed})
target_include_directories(fuzz_borrowed PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_borrowed PRIVATE tracedec_generator tracedec_formats PkgConfig::libzstd fmt::fmt
                                            nlohmann_json::nlohmann_json)
target_compile_definitions(fuzz_borrowed PRIVATE DOCTEST_CONFIG_DISABLE DOCTEST_CONFIG_EVALUATE_ASSERTS_EVEN_WHEN_DISABLED
                           TRACEDEC_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TRACEDEC_PROGRAM="$<TARGET_FILE:tracedec>")
target_compile_options(fuzz_borrowed PRIVATE -O0 -w)
set_target_properties(fuzz_borrowed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

fuzz_library(common fuzz_borrowed nlohmann_json::nlohmann_json)
fuzz_library(specimens tracedec_generator tracedec_pipeline tracedec_core tracedec_formats tracedec_symbolize)
fuzz_program(tracedec-specimens fuzz_specimens)

fuzz_library(mutate)
fuzz_program(tracedec-mutate fuzz_mutate)

set(specimens ${PROJECT_BINARY_DIR}/specimens)
set(leaks LSAN_OPTIONS=print_suppressions=0:suppressions=${PROJECT_SOURCE_DIR}/tests/known-leaks)
add_dependencies(tracedec-specimens tracedec)
add_test(NAME specimens COMMAND sh -c [[rm -rf "$1" && "$0" "$1"]] $<TARGET_FILE:tracedec-specimens> ${specimens})
set_tests_properties(specimens PROPERTIES FIXTURES_SETUP specimens ENVIRONMENT ${leaks})
add_test(NAME mutations COMMAND tracedec-mutate $<TARGET_FILE:tracedec> ${specimens} 200)
set_tests_properties(mutations PROPERTIES FIXTURES_REQUIRED specimens ENVIRONMENT ${leaks})

# Compiled in every configuration, for the compiler's warnings and clang-tidy.
fuzz_library(targets tracedec_cli tracedec_generator)
if(TRACEDEC_FUZZ)
  fuzz_program(tracedec-fuzz fuzz_targets)
  target_link_options(tracedec-fuzz PRIVATE -fsanitize=fuzzer)
  # libFuzzer's own choices depend on addresses and on the order of a folder, so these inputs are made beforehand.
  foreach(target pt arm engines perf images profilers containers)
    add_test(NAME fuzz-${target}
             COMMAND tracedec-fuzz --target=${target} --specimens=${specimens} ${specimens}/seeds/${target}
                     ${specimens}/damaged/${target} -runs=0 -seed=1 -timeout=60 -close_fd_mask=2 -detect_leaks=0)
    set_tests_properties(fuzz-${target} PROPERTIES FIXTURES_REQUIRED specimens ENVIRONMENT ${leaks})
  endforeach()
endif()
