// Of Debian's ini libraries, inih cuts lines at 200 bytes and SimpleIni brings in ICU.

#include "formats/coresight/ini.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "formats/text/saved_text.h"

namespace tracedec::coresight {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view wrapping = " \t\f\v\"'";
  text.remove_prefix(std::min(text.find_first_not_of(wrapping), text.size()));
  return text.substr(0, text.find_last_not_of(wrapping) + 1);
}

void add_line(std::string_view line, Ini& ini) {
  line = trimmed(line.substr(0, line.find(';')));
  const std::size_t equals = line.find('=');
  if (line.starts_with('[')) {
    ini.sections.push_back({.name = lower_case(trimmed(line.substr(1, line.find(']') - 1)))});
  } else if (!line.starts_with('#') && equals != std::string_view::npos && !ini.sections.empty()) {
    ini.sections.back().entries.push_back(
        {lower_case(trimmed(line.substr(0, equals))), std::string(trimmed(line.substr(equals + 1)))});
  }
}

}  // namespace

std::string IniSection::text(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found != entries.end() ? found->value : std::string();
}

Result<Ini> Ini::read(const File& file) {
  constexpr std::uint64_t largest = 16 << 20;
  if (file.size() > largest) return Error{"too large for an ini file"};
  std::vector<std::uint8_t> bytes(file.size());
  bytes.resize(file.read(0, bytes));

  const std::string whole = text::saved_text(bytes);
  Ini ini;
  for (const auto line : std::views::split(whole, '\n')) add_line({line.begin(), line.end()}, ini);
  return ini;
}

const IniSection& Ini::section(std::string_view name) const {
  static const IniSection none;
  const auto found = std::ranges::find(sections, lower_case(name), &IniSection::name);
  return found != sections.end() ? *found : none;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, hex ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::vector<std::string> parse_list(std::string_view text) {
  std::vector<std::string> items;
  for (const auto part : std::views::split(text, ',')) {
    if (const std::string_view item = trimmed({part.begin(), part.end()}); !item.empty())
      items.emplace_back(item);
  }
  return items;
}

}  // namespace tracedec::coresight
