tracedec_room(symbolize)

# The static parts start in a third of the time that the shared libLLVM takes.
llvm_map_components_to_libnames(llvm_parts object demangle debuginfodwarf x86desc x86disassembler x86info
                                aarch64desc aarch64disassembler aarch64info armdesc armdisassembler arminfo)
target_include_directories(tracedec_symbolize SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${capstone_INCLUDE_DIRS})
set_source_files_properties(disassembler.cpp PROPERTIES COMPILE_DEFINITIONS CAPSTONE_SONAME="${CAPSTONE_SONAME}")
target_link_libraries(tracedec_symbolize PUBLIC tracedec_core PRIVATE ${llvm_parts} Zydis::Zydis
                      PkgConfig::libzstd ${LIBDEFLATE} ${LIBLZMA} ${CMAKE_DL_LIBS})
