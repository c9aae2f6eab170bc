#pragma once

#include <memory>
#include <string>

#include "core/profile.h"
#include "formats/text/output.h"
#include "formats/timelines/timeline_file.h"

namespace tracedec::speedscope {

struct Setup {
  std::string title{};
  /// Of the axis. For frames it is instructions, cycles or the time traced.
  Weight weight{};
  std::string weight_name{};
  bool full_names = false;
};

/// Writes a profile for each thread: an evented one of frames, or a sampled one of samples.
std::unique_ptr<TimelineFile> make_writer(Setup setup, Output& output);

}  // namespace tracedec::speedscope
