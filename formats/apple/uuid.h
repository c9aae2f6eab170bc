#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace tracedec::apple {

/// In lower case and without dashes, as `RecordedImage` has it.
inline std::string plain_uuid(std::string_view text) {
  std::string plain;
  for (const unsigned char letter : text) {
    if (letter != '-') plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

}  // namespace tracedec::apple
