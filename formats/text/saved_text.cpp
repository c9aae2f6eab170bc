#include "formats/text/saved_text.h"

#include <utility>

namespace tracedec::text {
namespace {

void append_utf8(std::uint32_t code, std::string& text) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const unsigned more = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  text += static_cast<char>(0xff80U >> more | code >> 6 * more);
  for (unsigned left = more; left-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
}

std::string from_utf16(Bytes bytes, bool is_big_endian) {
  std::string text;
  std::uint32_t high = 0;
  for (; bytes.size() >= 2; bytes = bytes.subspan(2)) {
    const std::uint32_t unit = bytes[is_big_endian ? 0 : 1] * 256U + bytes[is_big_endian ? 1 : 0];
    if ((unit & 0xfc00) == 0xd800)
      high = unit & 0x3ff;
    else
      append_utf8((unit & 0xfc00) == 0xdc00 ? 0x10000 + (high << 10 | (unit & 0x3ff)) : unit, text);
  }
  return text;
}

}  // namespace

std::string saved_text(Bytes bytes) {
  std::string text(bytes.begin(), bytes.end());
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    text = from_utf16(bytes, bytes[0] == 0xfe);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::size_t size = 0;
  char previous = 0;
  for (const char letter : text) {
    if (std::exchange(previous, letter) != '\r' || letter != '\n')
      text[size++] = letter == '\r' ? '\n' : letter;
  }
  text.resize(size);
  return text;
}

}  // namespace tracedec::text
