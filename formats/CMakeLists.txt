tracedec_room(formats)
target_include_directories(tracedec_formats SYSTEM PRIVATE ${SIMPLEINI_FOLDER})
target_link_libraries(tracedec_formats PUBLIC tracedec_core PRIVATE PkgConfig::libzstd nlohmann_json::nlohmann_json)
