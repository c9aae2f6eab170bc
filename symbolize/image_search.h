#pragma once

#include <memory>
#include <string_view>

#include "core/code.h"
#include "symbolize/elf.h"
#include "symbolize/mapped_file.h"
#include "symbolize/search_paths.h"

namespace tracedec {

/// Old perf stores every id as 20 bytes, padded with zeros; longer ones are cut to that.
bool same_build_id(std::string_view recorded, std::string_view found);

/// Whether a recorded path names memory with no file behind it, such as generated code.
bool is_anonymous(std::string_view path);

/// Why a file is not read, if that is its byte order; else empty.
std::string_view foreign_byte_order(Bytes file);

/// Keeps the code of an image that lies in the file from changing with it.
void hold_code(MappedFile& file, Bytes image);

/// Joins an archive's path and the name of a file in it, as on Android.
inline constexpr std::string_view member_mark = "!/";

/// Looks for the file that `image.path` and `image.build_id` name, and fills in the rest of `image`. Of a
/// fat file, its bytes are one slice; a dSYM may stand in for a Mach-O file.
std::unique_ptr<MappedFile> find_image(Image& image, const SearchPaths& paths);

/// Likewise for a file that a JIT wrote, which has no build id.
std::unique_ptr<MappedFile> find_jit_file(Image& image, const SearchPaths& paths);

}  // namespace tracedec
