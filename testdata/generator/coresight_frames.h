#pragma once

#include <cstdint>
#include <vector>

#include "generator/bytes.h"

namespace tracedec::generator {

/// Interleaves the bytes of several trace IDs in the 16-byte frames that an ETB, ETF or ETR stores:
///
///     FrameFormatter().add(0x10, first).add(0x12, second).take()
class FrameFormatter {
 public:
  static constexpr std::size_t frame_size = 16;

  FrameFormatter& add(std::uint8_t trace_id, ByteView bytes);
  /// Pads the last frame, and adds the four FSYNCs by which Linux marks that trace was lost.
  FrameFormatter& barrier();
  /// Pads the last frame and hands over all frames. The next begins with an ID.
  Bytes take();

 private:
  struct Item {
    std::uint8_t trace_id = 0;  ///< 0 is padding.
    std::uint8_t byte = 0;
  };

  void flush();

  std::vector<Item> waiting_;
  Bytes frames_;
};

/// What Linux reads from an ETR that wrapped: the first frames are gone, and a barrier overwrites the next.
Bytes lose_start(ByteView frames, std::size_t lost_frames);

}  // namespace tracedec::generator
