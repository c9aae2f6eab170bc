find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(zydis REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)

find_package(PkgConfig REQUIRED)
pkg_check_modules(capstone REQUIRED IMPORTED_TARGET capstone)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

find_path(PROTOZERO protozero/pbf_writer.hpp REQUIRED)
find_library(LIBIPT ipt REQUIRED)

# Static where possible: each shared library slows every start.
find_library(LIBARCHIVE NAMES libarchive.a archive REQUIRED)
find_library(LIBBZ2 NAMES libbz2.a bz2 REQUIRED)
find_library(LIBNETTLE nettle REQUIRED) # For libarchive's zip reader; shared, as it is LGPL.
find_library(LIBZ z REQUIRED)
find_library(LIBEXPAT NAMES libexpat.a expat REQUIRED)
find_library(LIBDEFLATE NAMES libdeflate.a deflate REQUIRED)
find_library(LIBLZMA NAMES liblzma.a lzma REQUIRED)
find_library(OPENCSD NAMES libopencsd.a opencsd REQUIRED)
find_library(OPENCSD_C_API NAMES libopencsd_c_api.a opencsd_c_api REQUIRED)

# Debian has no static libplist, so it is loaded when a .trace bundle is read.
find_library(LIBPLIST plist-2.0 REQUIRED)
file(REAL_PATH ${LIBPLIST} plist_file)
string(REGEX MATCH "libplist[^/]*(\\.so\\.[0-9]+|\\.dylib)" PLIST_SONAME ${plist_file})
