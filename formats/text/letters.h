#pragma once

#include <cstddef>
#include <string_view>

namespace tracedec::text {

/// A character in UTF-8, or a single byte that is no part of one.
struct Letter {
  char32_t code = 0;
  std::size_t size = 0;

  /// C0, DEL and C1, and what ends a line or changes the direction of text.
  bool is_control() const;
};

/// The text must not be empty.
Letter first_letter(std::string_view text);

/// Without control characters.
bool is_plain_ascii(std::string_view text);

}  // namespace tracedec::text
