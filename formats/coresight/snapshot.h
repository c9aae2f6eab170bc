#pragma once

#include <memory>
#include <string>

#include "core/recording.h"
#include "tracedec/result.h"

namespace tracedec::coresight {

/// Whether these are the first bytes of a snapshot.ini.
bool recognises_snapshot(Bytes head);

/// Reads a snapshot folder as Arm's debuggers and CSAL write it. `index` is the folder's snapshot.ini.
Result<Recording> read_snapshot(const std::shared_ptr<File>& index, const std::string& folder);

}  // namespace tracedec::coresight
