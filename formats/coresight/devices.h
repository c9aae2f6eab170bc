#pragma once

#include <string_view>

#include "core/trace.h"
#include "formats/coresight/ini.h"

namespace tracedec::coresight {

/// "profile" and "arch" for a core's type, such as Cortex-A53, ARMv8.1-M or ARM-AA64.
Registers core_settings(std::string_view type);

/// The protocol, trace ID and registers in a snapshot's file for a trace source. If they do not suffice, the
/// protocol is "unknown" and `fault` says why.
struct SourceDevice {
  static SourceDevice read(const Ini& device);

  TraceStream stream{};
  std::string fault{};
};

}  // namespace tracedec::coresight
