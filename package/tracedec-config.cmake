include(${CMAKE_CURRENT_LIST_DIR}/tracedec-targets.cmake)
