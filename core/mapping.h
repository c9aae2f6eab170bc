#pragma once

#include <cstdint>

#include "tracedec/flow.h"

namespace tracedec {

struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  ImageId image = 0;
  bool may_overhang = false;   ///< Its last instruction may reach past `end`, into more of its own image.
  bool is_plain_file = false;  ///< No JIT writes there.

  std::uint64_t bias() const { return start - file_offset; }
  std::uint64_t offset_of(std::uint64_t address) const { return address - bias(); }
};

}  // namespace tracedec
