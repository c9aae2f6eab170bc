#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tracedec {

enum class CycleSource : std::uint8_t { none, counted, estimated };

/// What is to be measured in one stream.
struct Metering {
  CycleSource cycles = CycleSource::none;
  bool durations = false;
  bool has_counts = false;  ///< The trace counts cycles, whether or not they are wanted.

  bool any() const { return cycles != CycleSource::none || durations; }
};

/// The end of an interval, which began at the mark before.
struct Mark {
  std::uint64_t amount = 0;    ///< Cycles or nanoseconds.
  std::uint32_t position = 0;  ///< How many of the piece's blocks came before it.
  /// For an unknown part of the interval, tracing was off or in a gap.
  bool broken = false;
};

/// Blocks `[first, end)` of a piece, and what passed while they ran.
struct Interval {
  std::size_t first = 0;
  std::size_t end = 0;
  std::uint64_t amount = 0;
  bool broken = false;
};

/// What unbroken intervals add up to.
struct Pace {
  std::uint64_t amount = 0;
  std::uint64_t instructions = 0;
};

/// A piece's cycles, or its nanoseconds.
struct Meter {
  // From the decoder:
  std::vector<Mark> marks{};
  Mark rest{};                     ///< What follows the last mark, and runs on into the next piece.
  std::uint64_t unattributed = 0;  ///< Known to belong to no instruction.

  // From the sharing:
  bool is_shared = false;
  /// For each block, and longer than that if the buffer was used before.
  std::vector<std::uint64_t> shares{};
  /// Intervals that cannot be shared without the pieces around. The last has no end yet.
  std::vector<Interval> loose{};
  Pace pace{};

  /// Keeps the buffers.
  void clear() {
    marks.clear();
    loose.clear();
    rest = {};
    pace = {};
    unattributed = 0;
    is_shared = false;
  }
};

/// The times of a piece's first and last time marks. The first mark's amount is left to whoever knows the
/// piece before.
struct TimeSpan {
  std::uint64_t first_ns = 0;
  std::uint64_t last_ns = 0;
  double cycles_per_ns = 0;  ///< At the first.
};

/// To the nearest whole number. Damaged trace can give any amount, hence the limit.
inline std::uint64_t scaled(std::uint64_t amount, double factor) {
  constexpr double limit = 0x1p62;
  const double product = static_cast<double>(amount) * factor + 0.5;
  return static_cast<std::uint64_t>(product < limit ? product : limit);
}

}  // namespace tracedec
