#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "core/files.h"
#include "core/trace.h"

namespace tracedec::archive {

/// Whether a file that begins with these bytes is compressed with zstd, gzip, bzip2 or xz.
bool is_compressed(Bytes head);

/// The most bytes that a compressed file of this size may give.
constexpr std::uint64_t unpacked_limit(std::uint64_t size) {
  constexpr std::uint64_t always_allowed = 2ULL << 30;
  constexpr std::uint64_t largest_ratio = 5000;
  constexpr std::uint64_t largest_total = 1ULL << 40;
  return std::min(always_allowed + std::min(size, largest_total) * largest_ratio, largest_total);
}

/// libarchive's own filters check no gzip checksum, and drop their last buffer at a cut.
class Decompressor {
 public:
  explicit Decompressor(const File& file);

  /// Zero at the end, or at a fault.
  std::size_t read(std::span<std::uint8_t> into);

  /// What ended the stream early, or showed it to be wrong. The offset is in the compressed file.
  const std::optional<TraceLoss>& fault() const { return fault_; }
  bool has_trailing_bytes() const { return has_trailing_bytes_; }

  enum class Status : std::uint8_t { going, ended, failed };
  /// Takes what it uses off the front of both.
  using Codec = std::function<Status(Bytes& input, std::span<std::uint8_t>& output)>;

 private:
  void refill();

  const File& file_;
  std::uint64_t offset_ = 0;  // Of the end of `input_`.
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(256 * 1024);
  Bytes input_;
  Codec codec_;  // None between streams.
  std::optional<TraceLoss> fault_;
  bool has_trailing_bytes_ = false;
};

}  // namespace tracedec::archive
