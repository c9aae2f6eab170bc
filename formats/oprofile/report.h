#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

/// What `opreport --xml` writes.
namespace tracedec::oprofile {

bool recognises_report(Bytes head);

Result<Recording> read_report(const std::shared_ptr<File>& file, const std::string& folder,
                              const Options& options);

}  // namespace tracedec::oprofile
