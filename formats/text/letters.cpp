#include "formats/text/letters.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tracedec::text {

Letter first_letter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return {lead, 1};
  char32_t code = lead & 0x7f >> size;
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return {lead, 1};
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  const bool is_valid = code >= least[size - 2] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return is_valid ? Letter{code, size} : Letter{lead, 1};
}

bool Letter::is_control() const {
  const auto is_in = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  if (code < 0xa0) return code < 0x20 || code >= 0x7f;
  return code == 0x61c || is_in(0x200e, 0x200f) || is_in(0x2028, 0x202e) || is_in(0x2066, 0x2069);
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

}  // namespace tracedec::text
