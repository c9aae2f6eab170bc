# Builds alone against an installed tracedec: cmake -S examples -B build && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(tracedec_examples LANGUAGES C CXX)

if(NOT TARGET tracedec::tracedec)
  find_package(tracedec REQUIRED)
endif()

add_executable(count-functions count_functions.cpp)
target_link_libraries(count-functions PRIVATE tracedec::tracedec)

add_executable(decode-memory decode_memory.c)
target_link_libraries(decode-memory PRIVATE tracedec::tracedec)

add_library(cache-footprint MODULE cache_footprint.cpp)
target_link_libraries(cache-footprint PRIVATE tracedec::plugin)
set_target_properties(cache-footprint PROPERTIES PREFIX "")
