#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

/// LTTng's traces of programs that were built with -finstrument-functions.
namespace tracedec::lttng {

/// A trace's `metadata`, or one of its streams. Either stands for the whole trace.
bool recognises(Bytes head);
Result<Recording> read_file(const std::shared_ptr<File>& file, const std::string& folder,
                            const Options& options);

/// Looks at a bounded part of what is below the folder.
bool holds_traces(const std::string& folder);
Result<Recording> read_folder(const std::string& folder, const Options& options);

}  // namespace tracedec::lttng
