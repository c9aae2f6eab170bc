tracedec_room(decoders)
target_link_libraries(tracedec_decoders PUBLIC tracedec_core PRIVATE ${LIBIPT} ${OPENCSD_C_API} ${OPENCSD})
