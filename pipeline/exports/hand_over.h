#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "formats/text/output.h"
#include "pipeline/analysis.h"

/// For the exports that write a file and then tell the command that consumes it.
namespace tracedec::analysis {

/// Writes to the job's output or, if that is a folder, to a file of that name in it. Returns the path for a
/// command to use; none if it could not be written.
std::optional<std::string> write_output(const Job& job, const std::string& name,
                                        const std::function<void(Output&)>& write);

/// Tells the command that consumes an output.
void tell_command(const Job& job, const std::string& output_path, const std::string& command);

/// Whether a file was unpacked from an archive, and so is gone when the command ends.
bool is_unpacked(const Job& job, const std::string& path);

/// A path as one word for the shell, which no command takes for an option.
std::string shell_word(std::string_view path);

}  // namespace tracedec::analysis
