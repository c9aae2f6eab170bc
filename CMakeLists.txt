cmake_minimum_required(VERSION 3.25)
project(tracedec VERSION 0.1.0 DESCRIPTION "Hardware trace decoder" LANGUAGES C CXX)

option(TRACEDEC_TESTS "Build the tests, the trace generator and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(TRACEDEC_INSTALL "Make the rules that install and package" ${PROJECT_IS_TOP_LEVEL})
set(TRACEDEC_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(TRACEDEC_FUZZ "Build the libFuzzer targets; needs clang" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
# clang 19 blames us for what libstdc++ 12's stable_sort calls.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

include(cmake/dependencies.cmake)
include(cmake/npm.cmake)
include(cmake/rooms.cmake)

add_library(tracedec_api INTERFACE)
target_include_directories(tracedec_api INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(tracedec_api INTERFACE cxx_std_20)
# A plug-in needs only the headers: its host has the functions.
set_target_properties(tracedec_api PROPERTIES EXPORT_NAME plugin)
add_library(tracedec::plugin ALIAS tracedec_api)

foreach(room core formats symbolize decoders stages doctor pipeline library cli)
  add_subdirectory(${room})
endforeach()

if(TRACEDEC_INSTALL AND NOT TRACEDEC_SANITIZE)
  include(package/install.cmake)
  include(package/deb.cmake)
endif()

if(TRACEDEC_TESTS)
  enable_testing()
  add_subdirectory(testdata)
  add_subdirectory(tests)
  add_subdirectory(bench)
  if(NOT TRACEDEC_SANITIZE)
    add_subdirectory(examples)
  endif()

  add_library(tidy_scope MODULE EXCLUDE_FROM_ALL cmake/tidy_scope.cpp)
  target_include_directories(tidy_scope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_options(tidy_scope PRIVATE -O0 -fno-rtti)
endif()
