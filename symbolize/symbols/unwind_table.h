#pragma once

#include <cstdint>
#include <optional>

#include "symbolize/object_file.h"
#include "symbolize/range_map.h"

namespace tracedec {

/// The ranges of code that .eh_frame, .debug_frame and .ARM.exidx describe, in link-time addresses.
class UnwindTable {
 public:
  struct Frame {
    std::uint64_t start = 0;
    std::uint64_t call_sites = 0;  ///< The address of its language-specific data area; 0 if it has none.
  };

  /// `debug_file` may be `image`.
  UnwindTable(ObjectFile& image, ObjectFile& debug_file);

  const RangeMap<Frame>& frames() const { return frames_; }

  std::optional<std::uint64_t> landing_pad(std::uint64_t return_address) const;

 private:
  const ObjectFile& image_;
  RangeMap<Frame> frames_;
};

}  // namespace tracedec
