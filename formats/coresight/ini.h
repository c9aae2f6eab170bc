#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace tracedec::coresight {

/// Names are in lower case. Everything is in file order, and a key may repeat.
struct IniSection {
  struct Entry {
    std::string key;
    std::string value;
  };

  std::string name{};
  std::vector<Entry> entries{};

  /// Empty if there is no such key.
  std::string text(std::string_view key) const;
};

struct Ini {
  static Result<Ini> read(const File& file);

  /// An empty one if there is none of that name.
  const IniSection& section(std::string_view name) const;

  std::vector<IniSection> sections{};
};

std::string lower_case(std::string_view text);

/// Decimal, or hex after 0x.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// The items between commas.
std::vector<std::string> parse_list(std::string_view text);

}  // namespace tracedec::coresight
