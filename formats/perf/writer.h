#pragma once

#include <memory>
#include <string>

#include "core/sideband.h"
#include "formats/text/output.h"
#include "formats/timelines/timeline_file.h"

namespace tracedec::perf {

struct WriterSetup {
  bool counts_cycles = false;  ///< Otherwise instructions.
  bool has_time = false;       ///< Without, each instruction takes a nanosecond, one thread at a time.
  std::string arch{};          ///< As `uname -m` gives it. May be empty.
};

/// Writes samples as a perf.data. Of the side-band, which must outlive it, only the kernel's part is used.
std::unique_ptr<TimelineFile> make_writer(WriterSetup setup, const Sideband& sideband, Output& output);

}  // namespace tracedec::perf
