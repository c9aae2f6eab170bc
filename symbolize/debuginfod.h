#pragma once

#include <cstdint>
#include <string>

namespace tracedec::debuginfod {

enum class Wanted : std::uint8_t { executable, debug_file };

/// Asks the servers of DEBUGINFOD_URLS, and gives the file's path in their client's cache. Empty if the
/// variable is not set, the client library is not installed, or no server has the file.
std::string fetch(Wanted wanted, const std::string& build_id);

}  // namespace tracedec::debuginfod
