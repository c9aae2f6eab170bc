#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/code_changes.h"
#include "symbolize/image_store.h"

namespace tracedec {

/// A JIT maps its jit-PID.dump only so that perf records where the file is.
bool names_jit_dump(std::string_view path);

/// The code in the jitdump file at a recorded path, over time.
CodeChanges load_jit_dump(const std::string& path, const Sideband& sideband, ImageStore& images,
                          std::vector<std::string>& warnings);

}  // namespace tracedec
