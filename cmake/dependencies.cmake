find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(zydis REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)

find_package(PkgConfig REQUIRED)
pkg_check_modules(capstone REQUIRED capstone)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

find_path(PROTOZERO protozero/pbf_writer.hpp REQUIRED)
find_library(LIBIPT ipt REQUIRED)

# Sets VARIABLE to a library that a program links statically if it can, since each shared one slows every start.
# Debian's static builds of these cannot go into a shared library.
function(tracedec_find_static variable name)
  find_library(${variable}_STATIC NAMES lib${name}.a ${name} REQUIRED)
  find_library(${variable}_SHARED ${name} REQUIRED)
  set(is_for_library $<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>)
  set(${variable} $<IF:${is_for_library},${${variable}_SHARED},${${variable}_STATIC}> PARENT_SCOPE)
endfunction()

tracedec_find_static(LIBARCHIVE archive)
tracedec_find_static(LIBBZ2 bz2)
tracedec_find_static(LIBEXPAT expat)
tracedec_find_static(LIBDEFLATE deflate)
tracedec_find_static(LIBLZMA lzma)
find_library(LIBNETTLE nettle REQUIRED) # For libarchive's zip reader; shared, as it is LGPL.
find_library(LIBZ z REQUIRED)
find_library(OPENCSD NAMES libopencsd.a opencsd REQUIRED)
find_library(OPENCSD_C_API NAMES libopencsd_c_api.a opencsd_c_api REQUIRED)

# Sets VARIABLE to the name by which a library is loaded when it is first needed.
function(tracedec_find_soname variable name)
  find_library(${variable}_LINK ${name} REQUIRED)
  file(REAL_PATH ${${variable}_LINK} file)
  string(REGEX MATCH "lib${name}[^/]*(\\.so\\.[0-9]+|\\.dylib)" soname ${file})
  set(${variable} ${soname} PARENT_SCOPE)
endfunction()

tracedec_find_soname(PLIST_SONAME plist-2.0) # Debian has no static build.
tracedec_find_soname(CAPSTONE_SONAME capstone) # Static or not, relocating its tables is a third of a start.
