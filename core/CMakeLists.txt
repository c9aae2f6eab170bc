tracedec_room(core)
target_link_libraries(tracedec_core PUBLIC fmt::fmt Threads::Threads)
