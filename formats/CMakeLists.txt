tracedec_room(formats)
target_link_libraries(tracedec_formats PUBLIC tracedec_core PRIVATE PkgConfig::libzstd nlohmann_json::nlohmann_json)
