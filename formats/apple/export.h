#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

namespace tracedec::apple {

bool recognises_export(Bytes head);
Result<Recording> read_export(const std::shared_ptr<File>& file, const std::string& folder,
                              const Options& options);

}  // namespace tracedec::apple
