#pragma once

#include <cstdint>
#include <optional>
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

  /// From `rest` on, with tracing on at `ip`, or off if that is `no_address`.
  void restart(const std::uint8_t* rest, std::uint64_t ip, Isa isa, const Clock& clock);

  std::span<std::uint8_t> bytes() { return bytes_; }

  /// The byte of the segment that an offset in `bytes()` stands for.
  const std::uint8_t* origin_of(std::uint64_t offset) const;

  /// Whether an event after which libipt stands at `offset` is the made-up interrupt.
  bool is_made_up_end(std::uint64_t offset) const { return has_made_up_end_ && offset == bytes_.size(); }

 private:
  void append(std::initializer_list<std::uint8_t> opcode, std::uint64_t payload = 0,
              unsigned payload_size = 0);
  void append_rest(const std::uint8_t* rest);

  const Segment& segment_;
  std::vector<std::uint8_t> bytes_;
  const std::uint8_t* rest_ = nullptr;
  std::size_t header_size_ = 0;
  bool has_made_up_end_;
};

}  // namespace tracedec::pt
