set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "tracedec maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "decoder for Intel PT and Arm CoreSight traces")
set(CPACK_PACKAGE_DESCRIPTION "Turns hardware traces into instruction flow, cycle events and inlined call
stacks. It has the program, the library with its headers, and a driver that
decodes many recordings on a Dask cluster.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# The libraries are loaded when an input needs them, so dpkg-shlibdeps does not see them. Python is for the driver.
string(REPLACE ".so." "" CPACK_DEBIAN_PACKAGE_DEPENDS ${CAPSTONE_SONAME})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libbabeltrace2-0, libplist3, libdebuginfod1, python3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf, python3-distributed")
include(CPack)
