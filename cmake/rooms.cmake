# Builds what is linked to TARGET with the sanitizers of TRACEDEC_SANITIZE, if any.
function(tracedec_sanitize target)
  if(TRACEDEC_SANITIZE)
    target_compile_options(${target} PRIVATE -O1 -g1 -fsanitize=${TRACEDEC_SANITIZE} -fno-sanitize-recover=all
                                             -fno-omit-frame-pointer $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=${TRACEDEC_SANITIZE})
  endif()
endfunction()

# Makes the library tracedec_ROOM from every source file below the current folder.
#
# Headers are included as "ROOM/file.h". The source root is on no include path: each room exports a folder
# that holds only a link to itself, so including a room that is not linked fails to compile.
function(tracedec_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  set(door ${PROJECT_BINARY_DIR}/rooms/${room})
  file(MAKE_DIRECTORY ${door})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${door}/${room} SYMBOLIC)

  add_library(tracedec_${room} STATIC ${sources})
  target_include_directories(tracedec_${room} PUBLIC ${door})
  target_link_libraries(tracedec_${room} PUBLIC tracedec_api)
  # The same objects go into the program and the shared library.
  set_target_properties(tracedec_${room} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                    VISIBILITY_INLINES_HIDDEN ON)
  tracedec_sanitize(tracedec_${room})
  if(TRACEDEC_FUZZ)
    # The tests run this code too. Tracing comparisons is slow, and pays only where there are magic numbers.
    target_compile_options(tracedec_${room} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
    if(room MATCHES "formats|symbolize")
      target_compile_options(tracedec_${room} PRIVATE -fsanitize-coverage=trace-cmp)
    endif()
  endif()
endfunction()
