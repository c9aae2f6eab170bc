#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

/// The XML that `xctrace export` makes of an Instruments recording.
namespace tracedec::apple {

bool recognises_export(Bytes head);

/// `folder` is searched for a table of contents, and may be empty.
Result<Recording> read_export(const std::shared_ptr<File>& file, const std::string& folder,
                              const Options& options);

}  // namespace tracedec::apple
