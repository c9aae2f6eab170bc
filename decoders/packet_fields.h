#pragma once

#include <fmt/core.h>

#include "core/protocol.h"

namespace tracedec {

inline PacketView::Field hex_field(std::string_view name, std::uint64_t value) {
  return {name, fmt::format("{:#x}", value)};
}
inline PacketView::Field number_field(std::string_view name, std::uint64_t value) {
  return {name, std::to_string(value), true};
}

}  // namespace tracedec
