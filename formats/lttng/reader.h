#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

namespace tracedec::lttng {

bool recognises(Bytes head);
Result<Recording> read_file(const std::shared_ptr<File>& file, const std::string& folder,
                            const Options& options);
bool holds_traces(const std::string& folder);
Result<Recording> read_folder(const std::string& folder, const Options& options);

}  // namespace tracedec::lttng
