#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

#include "core/files.h"

namespace tracedec {

static_assert(std::endian::native == std::endian::little, "fields are copied as they lie in the file");

/// Reads fields one after another. Past the end it gives zeros and stays failed, so that a parser reads
/// all its fields and checks once.
class Cursor {
 public:
  explicit Cursor(Bytes bytes) : rest_(bytes) {}
  Cursor(Bytes bytes, std::uint64_t offset) : rest_(bytes) { skip(offset); }

  bool ok() const { return ok_; }
  Bytes rest() const { return rest_; }

  Bytes take(std::uint64_t count, std::size_t item_size = 1) {
    if (count > rest_.size() / item_size) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const Bytes taken = rest_.first(count * item_size);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  void skip(std::uint64_t count, std::size_t item_size = 1) { take(count, item_size); }

  std::uint8_t u8() { return number<std::uint8_t>(); }
  std::uint16_t u16() { return number<std::uint16_t>(); }
  std::uint32_t u32() { return number<std::uint32_t>(); }
  std::int32_t i32() { return number<std::int32_t>(); }
  std::uint64_t u64() { return number<std::uint64_t>(); }

  /// Text that ends in a zero byte, which is consumed too.
  std::string terminated_text() {
    std::string text = up_to_zero(rest_);
    skip(text.size() + 1);
    return text;
  }

  /// Text in a field of `size` bytes.
  std::string padded_text(std::uint64_t size) { return up_to_zero(take(size)); }

  /// Text after its 32-bit length, as in the feature sections.
  std::string counted_text() { return padded_text(u32()); }

 private:
  static std::string up_to_zero(Bytes bytes) { return {bytes.begin(), std::ranges::find(bytes, 0)}; }

  template <typename T>
  T number() {
    T value{};
    const Bytes field = take(sizeof value);
    if (!field.empty()) std::memcpy(&value, field.data(), sizeof value);
    return value;
  }

  Bytes rest_;
  bool ok_ = true;
};

}  // namespace tracedec
