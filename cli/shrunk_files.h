#pragma once

namespace tracedec::cli {

/// From now on, the lost end of a mapped file reads as zeros, where it would raise SIGBUS. The library keeps
/// its own copy of code, and warns of such a file.
void survive_shrunk_files();

}  // namespace tracedec::cli
