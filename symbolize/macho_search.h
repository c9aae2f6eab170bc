#pragma once

#include "core/code.h"
#include "symbolize/search_paths.h"

/// Where Mach-O files may be, beside the places that any image may be in.
namespace tracedec::macho {

/// For `Image::first_offset` where a dSYM stands in for its binary, so that none of it is taken for code.
inline constexpr std::uint64_t past_all_code = 1ULL << 62;

/// The files of that UUID in each --debug-dir and beside the recording.
std::vector<std::string> places_by_uuid(const std::string& uuid, UuidIndex::Kind kind,
                                        const SearchPaths& paths);

/// The files in the dSYM bundles that are named after the image or after a bundle around it, and then those
/// of its UUID, which may be empty.
std::vector<std::string> dsym_places(const Image& image, const std::string& uuid, const SearchPaths& paths);

void note_use_of_dsym(const Image& image, Bytes slice, const SearchPaths& paths);

/// The files of debug information in a dSYM bundle, by name.
std::vector<std::string> files_in_dsym(const std::string& bundle);

}  // namespace tracedec::macho
