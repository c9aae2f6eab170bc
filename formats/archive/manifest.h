#pragma once

#include <string>
#include <vector>

#include "formats/archive/tar.h"
#include "tracedec/options.h"

namespace tracedec::archive {

/// What a pack says of itself. docs/packs.md gives the format.
struct Manifest {
  static constexpr std::string_view file_name = "manifest.json";
  static constexpr int version = 1;

  std::string input{};  ///< The member to open.
  /// Those that say how to read it: for a bare stream, and images.
  Options options{};
  std::vector<std::string> image_members{};  ///< For each of the images.
};

std::string to_json(const Manifest& manifest, const std::vector<Member>& members);

/// Also checks each member. One that is not whole is noted and removed, unless it is trace.
Result<Manifest> read_manifest(const std::filesystem::path& folder, Damage& damage);

}  // namespace tracedec::archive
