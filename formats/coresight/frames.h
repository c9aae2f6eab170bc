#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/files.h"

/// CoreSight's formatter protocol, which interleaves trace sources in frames of 16 bytes.
namespace tracedec::coresight {

enum class Framing : std::uint8_t {
  memory,  ///< Frame after frame, as an ETB, ETF or ETR writes them.
  port,    ///< From a TPIU: frames begin after an FSYNC, and FSYNCs and HSYNCs fill idle time.
};

inline constexpr std::size_t frame_size = 16;
inline constexpr std::array<std::uint8_t, 4> full_sync{0xff, 0xff, 0xff, 0x7f};

/// Stands for the ID until the frames have named one.
inline constexpr std::uint8_t null_id = 0;

/// The others mark filler, triggers and flushes, or are reserved.
constexpr bool is_source_id(std::uint64_t id) { return id != null_id && id < 0x70; }

/// Finds the frames in bytes that begin between two frames.
class FrameReader {
 public:
  enum class Found : std::uint8_t {
    frame,
    barrier,  ///< A frame of FSYNCs, which a driver writes where a buffer wrapped.
    damage,   ///< A port's frame that breaks off.
    end,
  };

  FrameReader(Bytes bytes, Framing framing) : bytes_(bytes), framing_(framing) {}

  Found next() {
    if (framing_ == Framing::port) return gather();
    if (bytes_.size() - consumed_ < frame_size) return Found::end;
    frame_ = &bytes_[consumed_];
    consumed_ += frame_size;
    for (std::size_t at = consumed_ - frame_size; at < consumed_; at += full_sync.size()) {
      if (!is_full_sync(at)) return Found::frame;
    }
    return Found::barrier;
  }

  /// Up to the end of what `next` found; never part of an incomplete frame.
  std::size_t consumed() const { return consumed_; }

  /// Where a byte of the frame lies among the bytes.
  std::size_t place(std::size_t index) const {
    return framing_ == Framing::port ? pair_places_[index / 2] + index % 2 : consumed_ - frame_size + index;
  }

  /// Whether the frame changes no ID, so that it is 15 bytes of one source.
  bool is_all_data() const { return ((half(0) | half(1)) & 0x0001'0001'0001'0001) == 0; }

  /// Writes the 15 bytes of such a frame, and one more that means nothing.
  void copy_all_data(std::uint8_t* into) const {
    // The last byte holds the low bit of each even one; the product moves four of them 16 bits apart.
    const auto spread = [](std::uint64_t bits) { return bits * 0x2000'4000'8001 & 0x0001'0001'0001'0001; };
    const std::array halves{half(0) | spread(frame_[15] & 15), half(1) | spread(frame_[15] >> 4)};
    std::memcpy(into, halves.data(), frame_size);
  }

  /// Calls `take(id, byte, index in the frame)` for each byte of data, and keeps `id` up to date.
  template <typename Take>
  void unpack(std::uint8_t& id, Take take) const {
    for (std::size_t index = 0; index < frame_size; index += 2) {
      const std::uint8_t first = frame_[index];
      const bool flag = (frame_[15] >> (index / 2) & 1) != 0;
      std::uint8_t owner_of_second = id;
      if ((first & 1) == 0) {
        take(id, static_cast<std::uint8_t>(flag ? first | 1 : first), index);
      } else {
        id = first >> 1;
        // The flag delays the change of ID by one byte.
        if (!flag) owner_of_second = id;
      }
      if (index + 2 < frame_size) take(owner_of_second, frame_[index + 1], index + 1);
    }
  }

 private:
  std::uint64_t half(std::size_t which) const {
    std::uint64_t value = 0;
    std::memcpy(&value, frame_ + which * sizeof value, sizeof value);
    return value;
  }

  bool is_full_sync(std::size_t at) const {
    return std::memcmp(&bytes_[at], full_sync.data(), full_sync.size()) == 0;
  }

  Found gather() {
    std::size_t pairs = 0;
    for (std::size_t at = consumed_; bytes_.size() - at >= 2; at += 2) {
      // 0xff would name the ID 0x7f, which is reserved so that it can begin the sync patterns.
      if (bytes_[at] != 0xff) {
        std::copy_n(&bytes_[at], 2, &gathered_[pairs * 2]);
        pair_places_[pairs++] = at;
      } else if (bytes_[at + 1] != 0x7f) {
        if (bytes_.size() - at < full_sync.size()) break;
        if (pairs != 0 || !is_full_sync(at)) {
          consumed_ = at;
          return Found::damage;
        }
        at += 2;
      }
      if (pairs % pair_places_.size() == 0) consumed_ = at + 2;
      if (pairs == pair_places_.size()) {
        frame_ = gathered_.data();
        return Found::frame;
      }
    }
    return Found::end;
  }

  Bytes bytes_;
  Framing framing_;
  std::size_t consumed_ = 0;
  const std::uint8_t* frame_ = nullptr;
  std::array<std::uint8_t, frame_size> gathered_{};
  std::array<std::size_t, frame_size / 2> pair_places_{};
};

}  // namespace tracedec::coresight
