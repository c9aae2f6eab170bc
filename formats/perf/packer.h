#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "formats/perf/record.h"

namespace tracedec::perf {

/// Writes fields one after another: the reverse of `Cursor`.
class Packer {
 public:
  const std::string& bytes() const { return bytes_; }

  Packer& u8(std::uint8_t value) { return add(value); }
  Packer& u16(std::uint16_t value) { return add(value); }
  Packer& u32(std::uint64_t value) { return add(static_cast<std::uint32_t>(value)); }
  Packer& i32(std::int32_t value) { return add(value); }
  Packer& u64(std::uint64_t value) { return add(value); }

  Packer& raw(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }
  /// Cut off or filled up with zeros.
  Packer& padded(std::string_view bytes, std::size_t size) {
    bytes_.append(bytes.substr(0, size)).append(size - std::min(size, bytes.size()), '\0');
    return *this;
  }
  /// With a zero after it, and more to fill the last word.
  Packer& terminated_text(std::string_view text) {
    text = text.substr(0, longest_text);
    return padded(text, size_of(text));
  }
  /// As in feature sections.
  Packer& counted_text(std::string_view text) {
    return u32(size_of(text.substr(0, longest_text))).terminated_text(text);
  }

  /// The fields, after a header.
  std::string record(RecordType type, std::uint16_t misc) const {
    const auto size = static_cast<std::uint16_t>(RecordHeader::length + bytes_.size());
    return Packer().u32(static_cast<std::uint32_t>(type)).u16(misc).u16(size).bytes() + bytes_;
  }

 private:
  static constexpr std::size_t longest_text = 4095;  // perf copies paths into buffers of PATH_MAX.

  static std::size_t size_of(std::string_view text) { return text.size() / 8 * 8 + 8; }

  template <typename T>
  Packer& add(T value) {
    return raw({reinterpret_cast<const char*>(&value), sizeof value});
  }

  std::string bytes_;
};

}  // namespace tracedec::perf
