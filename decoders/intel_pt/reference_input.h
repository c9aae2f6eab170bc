#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "decoders/intel_pt/segment.h"

namespace tracedec::pt {

/// The rest of a segment, as a trace that libipt can decode on its own.
///
/// libipt starts only at a PSB and stops only at an event. So to resume in mid-segment it gets a made-up
/// header, and in place of the next segment an interrupt that ends tracing at that segment's address.
class ReferenceInput {
 public:
  /// The whole segment.
  explicit ReferenceInput(const Segment& segment);

  /// From `rest` on, with tracing on at `ip`, or off if that is `no_address`. Never goes back.
  void restart(const std::uint8_t* rest, std::uint64_t ip, Isa isa, const Clock& clock);

  std::span<std::uint8_t> bytes() { return std::span(bytes_).subspan(start_); }

  /// The byte of the segment that an offset in `bytes()` stands for.
  const std::uint8_t* origin_of(std::uint64_t offset) const;

  /// Whether an event after which libipt stands at `offset` is the made-up interrupt.
  bool is_made_up_end(std::uint64_t offset) const {
    return segment_.next.ip != no_address && start_ + offset == bytes_.size();
  }

 private:
  static constexpr std::size_t room_for_header = 64;

  const Segment& segment_;
  // Room, the segment, and its made-up end. Headers overwrite what is done.
  std::vector<std::uint8_t> bytes_;
  std::size_t start_ = room_for_header;
  std::size_t rest_ = room_for_header;
};

}  // namespace tracedec::pt
