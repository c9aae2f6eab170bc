add_executable(libipt-count libipt_count.cpp)
target_link_libraries(libipt-count PRIVATE ${LIBIPT})

# For the generator's tests, where libipt judges what perf cannot.
add_library(libipt_count_path INTERFACE)
target_compile_definitions(libipt_count_path INTERFACE LIBIPT_COUNT="$<TARGET_FILE:libipt-count>")
add_dependencies(libipt_count_path libipt-count)
