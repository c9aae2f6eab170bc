#pragma once

#include <cstdint>
#include <memory>

#include "formats/text/output.h"
#include "formats/timelines/timeline_file.h"

namespace tracedec::perfetto {

/// Perfetto drops what is nested 512 deep, and then ends the wrong slices. So deeper frames are left out,
/// with room for an instant on top.
inline constexpr std::uint32_t deepest_frame = 500;

struct Setup {
  bool has_time = false;  ///< Without, each of a thread's instructions or samples takes a nanosecond.
  bool full_names = false;
};

/// Writes frames as slices, and samples, gaps and values as instants.
std::unique_ptr<TimelineFile> make_writer(Setup setup, Output& output);

}  // namespace tracedec::perfetto
