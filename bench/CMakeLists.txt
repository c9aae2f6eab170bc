add_executable(libipt-count libipt_count.cpp)
target_link_libraries(libipt-count PRIVATE ${LIBIPT})

add_executable(packets-count packets_count.cpp)

add_executable(opencsd-count opencsd_count.cpp)
target_link_libraries(opencsd-count PRIVATE opencsd_c_api)

# For the generator's tests, where these two judge what perf cannot.
add_library(reference_decoder_paths INTERFACE)
target_compile_definitions(reference_decoder_paths INTERFACE LIBIPT_COUNT="$<TARGET_FILE:libipt-count>"
                                                             OPENCSD_COUNT="$<TARGET_FILE:opencsd-count>")
add_dependencies(reference_decoder_paths libipt-count opencsd-count)

add_executable(symbols-locate symbols_locate.cpp)
target_link_libraries(symbols-locate PRIVATE tracedec_symbolize)

add_executable(expat-count expat_count.cpp)
target_link_libraries(expat-count PRIVATE ${LIBEXPAT})

add_executable(xctrace-generate xctrace_generate.cpp)
target_link_libraries(xctrace-generate PRIVATE fmt::fmt)
