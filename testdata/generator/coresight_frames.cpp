#include "generator/coresight_frames.h"

#include <stdexcept>
#include <utility>

namespace tracedec::generator {

namespace {

constexpr std::uint32_t fsync = 0x7fffffff;
constexpr int no_id = -1;
/// Hardware repeats the ID, so that a buffer which has lost its start can be read.
constexpr std::size_t frames_between_ids = 8;

}  // namespace

FrameFormatter& FrameFormatter::add(std::uint8_t trace_id, ByteView bytes) {
  for (const std::uint8_t byte : bytes) waiting_.push_back({trace_id, byte});
  return *this;
}

FrameFormatter& FrameFormatter::barrier() {
  flush();
  for (int i = 0; i < 4; ++i) put(frames_, fsync, 4);
  return *this;
}

Bytes FrameFormatter::take() {
  flush();
  return std::exchange(frames_, {});
}

// An even byte is an ID if its low bit is set. The last byte has a flag for each of them: the low bit of
// data, or that the ID takes effect one byte late.
void FrameFormatter::flush() {
  std::size_t next = 0;
  const auto item = [&](std::size_t index) { return index < waiting_.size() ? waiting_[index] : Item{}; };
  int id = no_id;
  for (std::size_t frame = 0; next < waiting_.size(); ++frame) {
    if (frame % frames_between_ids == 0) id = no_id;
    unsigned flags = 0;
    for (int pair = 0; pair < 8; ++pair) {
      const bool has_odd_byte = pair < 7;
      if (item(next).trace_id != id) {
        id = item(next).trace_id;
        put(frames_, id << 1 | 1, 1);
      } else if (has_odd_byte && item(next + 1).trace_id != id) {
        id = item(next + 1).trace_id;
        put(frames_, id << 1 | 1, 1);
        flags |= 1U << pair;
      } else {
        const std::uint8_t byte = item(next++).byte;
        put(frames_, byte & 0xfe, 1);
        flags |= (byte & 1U) << pair;
      }
      put(frames_, has_odd_byte ? item(next++).byte : flags, 1);
    }
  }
  waiting_.clear();
}

Bytes lose_start(ByteView frames, std::size_t lost_frames) {
  const std::size_t start = (lost_frames + 1) * FrameFormatter::frame_size;
  if (start > frames.size()) throw std::runtime_error("there are not that many frames to lose");
  Bytes rest = FrameFormatter().barrier().take();
  put(rest, frames.subspan(start));
  return rest;
}

}  // namespace tracedec::generator
