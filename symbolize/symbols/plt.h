#pragma once

#include <cstdint>
#include <string_view>

#include "symbolize/object_file.h"
#include "symbolize/range_map.h"

namespace tracedec {

/// A stub of the procedure linkage table; with neither a name nor a resolver, the table's header.
struct PltStub {
  std::uint64_t entry = 0;
  std::string_view name{};     ///< Of the function that it leads to.
  std::uint64_t resolver = 0;  ///< The address of the function that chooses that one.
};

/// The stubs of an x86 or AArch64 image. With IBT, a stub has a second range, for lazy binding.
RangeMap<PltStub> read_plt(const ObjectFile& image);

}  // namespace tracedec
