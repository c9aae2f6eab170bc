#pragma once

#include <string>
#include <string_view>

#include "support/files.h"
#include "support/shell.h"

namespace tracedec::test {

/// Defined in recorded/, the one file that differs between build folders.
std::string program_path();

/// The start of a shell command that runs the built program, with none of the user's images in reach.
inline const std::string program =
    "DEBUGINFOD_URLS= PERF_BUILDID_DIR=/dev/null " + word(program_path()) + ' ';

inline Finished run(const std::string& arguments) { return shell(program + arguments); }

/// The standard output of a run. Throws if it fails.
inline std::string output(const std::string& arguments) { return shell_output(program + arguments); }

/// A committed recording, as an argument with a space on both sides.
inline std::string recording(std::string_view name) { return ' ' + word(testdata(name) / "perf.data") + ' '; }

}  // namespace tracedec::test
