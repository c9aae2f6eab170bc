#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/trace.h"

namespace tracedec::opencsd {

/// The bytes of a run, of which only a part is in memory.
class RunBytes {
 public:
  explicit RunBytes(const TraceRun& run) : run_(run) {}

  /// None past the end, which comes early if the file has shrunk.
  std::optional<std::uint8_t> at(std::uint64_t position) {
    if (position - start_ >= buffer_.size()) {
      if (position >= run_.size()) return std::nullopt;
      buffer_.resize(std::min(buffer_size, run_.size() - position));
      buffer_.resize(run_.read(position, buffer_));
      start_ = position;
      if (buffer_.empty()) return std::nullopt;
    }
    return buffer_[position - start_];
  }

  /// The little-endian number in up to 8 bytes.
  std::optional<std::uint64_t> number(std::uint64_t position, unsigned size) {
    std::uint64_t value = 0;
    for (unsigned i = 0; i < size; ++i) {
      const auto byte = at(position + i);
      if (!byte) return std::nullopt;
      value |= std::uint64_t{*byte} << (8 * i);
    }
    return value;
  }

  std::uint64_t after_zeros(std::uint64_t position) {
    while (at(position) == 0) ++position;
    return position;
  }

 private:
  static constexpr std::uint64_t buffer_size = 64 * 1024;

  const TraceRun& run_;
  std::vector<std::uint8_t> buffer_;
  std::uint64_t start_ = 0;
};

}  // namespace tracedec::opencsd
