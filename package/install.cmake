include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(tracedec PROPERTIES EXPORT_NAME program)
install(TARGETS tracedec tracedec_shared tracedec_api EXPORT tracedec INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tracedec TYPE INCLUDE)
install(PROGRAMS fleet/tracedec_fleet.py TYPE BIN RENAME tracedec-fleet)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tracedec)
install(EXPORT tracedec NAMESPACE tracedec:: FILE tracedec-targets.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(tracedec-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES package/tracedec-config.cmake ${PROJECT_BINARY_DIR}/tracedec-config-version.cmake DESTINATION ${cmake_folder})

# Relative, so that it is right under any prefix.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(package/tracedec.pc.in tracedec.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracedec.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(manuals ${PROJECT_BINARY_DIR}/cli)
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES ${manuals}/tracedec.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manuals}/tracedec.bash DESTINATION ${data}/bash-completion/completions RENAME tracedec)
install(FILES ${manuals}/_tracedec DESTINATION ${data}/zsh/vendor-completions)
install(FILES ${manuals}/tracedec.fish DESTINATION ${data}/fish/vendor_completions.d)

install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

# The licences of what is compiled in, where the system has them.
foreach(package llvm-19-dev libopencsd-dev libarchive-dev libbz2-dev libexpat1-dev libdeflate-dev liblzma-dev libcli11-dev
                nlohmann-json3-dev libprotozero-dev libfmt-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    install(FILES ${licence} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party RENAME ${package})
  endif()
endforeach()
