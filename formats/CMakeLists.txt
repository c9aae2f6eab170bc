tracedec_room(formats)
target_link_libraries(tracedec_formats PUBLIC tracedec_core PRIVATE PkgConfig::libzstd nlohmann_json::nlohmann_json
                                                                  ${LIBARCHIVE} ${LIBBZ2} ${LIBZ})
# The static libarchive refers to all its formats, and so to libraries that the tar code never calls.
target_link_options(tracedec_formats INTERFACE LINKER:--gc-sections)
