#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/protocol.h"
#include "decoders/intel_pt/clock.h"
#include "decoders/intel_pt/packet.h"

namespace tracedec::pt {

/// What the packets from PSB to PSBEND say of the processor's state.
struct Header {
  std::uint64_t ip = no_address;  ///< `no_address` while tracing is off.
  std::optional<Isa> isa{};
  bool in_guest = false;
  bool whole = false;  ///< False if it is damaged, or cut off by an overflow or the end of the bytes.
};

/// Reads from a PSB to the end of its header, and no further than the first packet that cannot be in one.
Header read_header(PacketReader& reader, Clock& clock);

/// The bytes from one PSB up to the next, which decode with no knowledge of any others.
struct Segment {
  Bytes bytes;
  std::uint64_t position = 0;   ///< Within the run.
  bool last = false;            ///< In its run, or before bytes that are left out.
  bool after_overflow = false;  ///< The PSB lies between an OVF and the packet that resolves it.
  /// The next segment's header: flow is decoded up to its address. Not `whole` after the last segment.
  Header next{};

  enum class Rest : std::uint8_t { none, zeroed, zeroed_to_end, too_long };
  Rest rest = Rest::none;  ///< Why `bytes` end before the next PSB.
  std::uint64_t left_out = 0;

  std::uint64_t position_of(const std::uint8_t* byte) const { return position + (byte - bytes.data()); }
};

/// Loads the segments that start in a window.
class SegmentReader {
 public:
  /// Above the longest period that hardware has between two PSBs.
  static constexpr std::size_t longest = 80 << 20;

  /// Starts over. Returns the bytes from the start of the window up to the first segment, wherever that is;
  /// a window that is not its run's first looks no further than its end.
  Bytes open(const Window& window, const Config& config);

  /// Valid until the next call.
  std::optional<Segment> next();

  /// Where the file ended before the run did.
  std::optional<std::uint64_t> cut_at() const { return cut_at_; }

  /// How many bytes before the next PSB were too far away to be given.
  std::uint64_t passed_over() const { return passed_over_; }
  /// Where in the run they begin.
  std::uint64_t loaded_end() const { return window_.begin + loaded_; }

 private:
  bool load_more(std::size_t count);
  std::size_t next_psb(std::size_t from, std::size_t limit);
  void mark_end(std::size_t at);
  void pass_over_to_psb();
  bool follows_overflow(std::size_t psb) const;
  Bytes loaded() const { return Bytes(buffer_).first(loaded_); }

  Window window_;
  const Config* config_ = nullptr;
  std::vector<std::uint8_t> buffer_;
  std::size_t loaded_ = 0;
  std::size_t at_ = 0;
  std::optional<std::uint64_t> cut_at_;
  std::uint64_t passed_over_ = 0;
};

}  // namespace tracedec::pt
