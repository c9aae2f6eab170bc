tracedec_room(pipeline)
target_link_libraries(tracedec_pipeline PRIVATE tracedec_core tracedec_formats tracedec_symbolize tracedec_decoders
                                                tracedec_stages)
target_link_libraries(tracedec_pipeline PUBLIC tracedec_doctor)
