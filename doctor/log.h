#pragma once

#include <cstdint>

#include "core/files.h"
#include "doctor/finding.h"

namespace tracedec::doctor {

/// A log is held in memory.
inline constexpr std::uint64_t largest_log = 256 << 20;

/// Explains what perf, xctrace, LTTng or OProfile printed. Takes any bytes, in time linear in their number.
Diagnosis diagnose_log(Bytes log, std::string_view name = "the log");

}  // namespace tracedec::doctor
