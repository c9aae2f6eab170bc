#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace tracedec::zip {

/// A file that lies in an archive as it is, so that it can be mapped from there.
struct Member {
  std::string_view name{};  ///< Points into the archive.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// The members that are not compressed; none if the bytes are no zip archive. Damaged ones are left out.
std::vector<Member> stored_members(Bytes archive);

}  // namespace tracedec::zip
