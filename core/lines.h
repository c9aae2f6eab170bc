#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace tracedec {

/// Without a byte order mark and without their ends: LF, CRLF or CR.
inline std::vector<std::string_view> split_lines(Bytes bytes) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string_view text = as_text(bytes);
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(std::min<std::size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
  }
  return lines;
}

}  // namespace tracedec
