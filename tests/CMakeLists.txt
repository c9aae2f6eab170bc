find_package(doctest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC doctest::doctest fmt::fmt)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                                        PRIVATE TRACEDEC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
tracedec_sanitize(test_support)

file(GLOB recorded_sources CONFIGURE_DEPENDS recorded/*.cpp)
add_library(test_recorded OBJECT ${recorded_sources})
target_link_libraries(test_recorded PUBLIC test_support tracedec_generator nlohmann_json::nlohmann_json)
target_compile_definitions(test_recorded PUBLIC TRACEDEC_PROGRAM="$<TARGET_FILE:tracedec>")
add_dependencies(test_recorded tracedec)
tracedec_sanitize(test_recorded)

# One test program for each folder, linked to the libraries named after it.
function(tracedec_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_support ${ARGN})
  tracedec_sanitize(test_${folder})
  # Optimising test bodies costs more to compile than it saves.
  target_compile_options(test_${folder} PRIVATE -O0)
  add_test(NAME ${folder} COMMAND test_${folder})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT
                       "LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/known-leaks")
endfunction()

tracedec_test(formats tracedec_formats PkgConfig::libzstd nlohmann_json::nlohmann_json)
tracedec_test(testdata tracedec_generator nlohmann_json::nlohmann_json reference_decoder_paths ${LIBIPT})
tracedec_test(decoders tracedec_pipeline tracedec_decoders tracedec_generator)
tracedec_test(pipeline tracedec_pipeline tracedec_formats tracedec_symbolize tracedec_generator nlohmann_json::nlohmann_json)
tracedec_test(stages tracedec_pipeline tracedec_stages tracedec_generator nlohmann_json::nlohmann_json)
tracedec_test(api tracedec_pipeline)
tracedec_test(core tracedec_core)
tracedec_test(symbolize tracedec_symbolize tracedec_generator)
tracedec_test(cli tracedec_cli test_recorded)
tracedec_test(system test_recorded)
tracedec_test(reports test_recorded)
tracedec_test(exports test_recorded)
tracedec_test(browser test_recorded)
tracedec_npm_packages(browser_packages ${CMAKE_CURRENT_SOURCE_DIR}/browser)
add_dependencies(test_browser browser_packages)
target_compile_definitions(test_browser PRIVATE TRACEDEC_BROWSER_PACKAGES="${browser_packages_DIR}")
# The longest first, so that the others fill the time beside it.
set_tests_properties(pipeline PROPERTIES COST 2)
set_tests_properties(system PROPERTIES COST 1)
