#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tracedec::fuzz {

inline constexpr auto arm_protocols =
    std::to_array<std::string_view>({"etm4", "ete", "etm3", "ptm", "stm", "itm"});

/// Comes before the trace in an input of the targets for bare streams. Zeros give the usual settings.
struct StreamHeader {
  static constexpr std::uint64_t code_address = 0x1000;

  enum Flag : std::uint8_t {
    shrinks = 1,      ///< The file loses `place` bytes once it is open.
    wraps = 2,        ///< It is a ring buffer.
    two_windows = 4,  ///< A window ends `place` bytes into the trace.
    framed = 8,
  };

  std::uint8_t protocol = 0;
  std::uint8_t command = 0;
  std::uint8_t flags = 0;
  std::uint8_t core = 0;  ///< Which model, or which profile and architecture.
  std::uint32_t place = 0;
  std::array<std::uint32_t, 4> registers{};  ///< The bits that are not as usual.
  /// Mapped beside the demo program, which lacks the rarer instructions.
  std::array<std::uint8_t, 72> code{};
};

}  // namespace tracedec::fuzz
