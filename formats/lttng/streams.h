#pragma once

#include "core/recording.h"
#include "formats/lttng/journal.h"
#include "formats/lttng/metadata.h"

namespace tracedec::lttng {

/// A folder with a `metadata` file.
struct Trace {
  std::string prefix{};  ///< Of its files' names, from the folder that the user gave.
  std::vector<std::string> files{};
  Metadata metadata{};
};

/// Joins the files of each stream, over all chunks and snapshots, and decodes them. Adds to the recording's
/// losses and warnings what belongs to no stream.
Result<Journal> read_streams(const std::string& folder, const std::vector<Trace>& traces,
                             Recording& recording);

/// For a trace of which nothing can be read.
TraceLoss loss_of_trace(const std::string& prefix, std::string_view fault);

}  // namespace tracedec::lttng
