#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "core/files.h"

namespace tracedec {

/// Reads little-endian fields. Past the end it gives zeros, and has failed for good.
class ByteReader {
 public:
  /// `address` is that of the first byte.
  explicit ByteReader(Bytes bytes, std::uint64_t address = 0) : rest_(bytes), address_(address) {}

  bool failed() const { return failed_; }
  Bytes rest() const { return rest_; }
  std::uint64_t address() const { return address_; }

  void fail() {
    failed_ = true;
    rest_ = {};
  }

  Bytes take(std::uint64_t size) {
    if (size > rest_.size()) fail();
    if (failed_) return {};
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    address_ += size;
    return taken;
  }

  /// A reader for the next bytes, which this one skips.
  ByteReader part(std::uint64_t size) {
    const std::uint64_t start = address_;
    return ByteReader(take(size), start);
  }

  std::uint64_t number(std::size_t size) {
    const Bytes bytes = take(size);
    std::uint64_t value = 0;
    for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8 | bytes[i];
    return value;
  }

  /// In two's complement, to be added to an address.
  std::uint64_t signed_number(std::size_t size) { return sign_extended(number(size), 8 * size); }

  std::uint64_t leb128(bool is_signed = false) {
    std::uint64_t value = 0;
    for (std::size_t width = 7;; width += 7) {
      const std::uint64_t byte = number(1);
      if (width - 7 < 64) value |= (byte & 0x7f) << (width - 7);
      if (byte < 0x80) return is_signed ? sign_extended(value, width) : value;
    }
  }

  /// Up to a zero byte.
  std::string_view text() {
    const Bytes bytes = take(std::ranges::find(rest_, 0) - rest_.begin());
    take(1);
    return as_text(bytes);
  }

  static std::uint64_t sign_extended(std::uint64_t value, std::size_t width) {
    const std::uint64_t sign = 1ULL << (std::min<std::size_t>(width, 64) - 1);
    return (value ^ sign) - sign;
  }

 private:
  Bytes rest_;
  std::uint64_t address_;
  bool failed_ = false;
};

/// 0 past the end.
inline std::uint64_t number_at(Bytes bytes, std::uint64_t offset, std::size_t size) {
  ByteReader reader(bytes);
  reader.take(offset);
  return reader.number(size);
}

}  // namespace tracedec
