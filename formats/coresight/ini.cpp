#include "formats/coresight/ini.h"

#include <algorithm>
#include <charconv>

#define SI_NO_CONVERSION
#include <SimpleIni.h>

namespace tracedec::coresight {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view wrapping = " \t\"'";
  text.remove_prefix(std::min(text.find_first_not_of(wrapping), text.size()));
  return text.substr(0, text.find_last_not_of(wrapping) + 1);
}

std::string without_comment(std::string_view value) {
  return std::string(trimmed(value.substr(0, value.find_first_of(';'))));
}

IniSection read_section(const CSimpleIniA& parser, const char* name) {
  std::multimap<int, IniSection::Entry> in_order;
  for (const auto& [key, value] : *parser.GetSection(name)) {
    in_order.insert({key.nOrder, {lower_case(key.pItem), without_comment(value)}});
  }
  IniSection section{.name = lower_case(name)};
  for (auto& [order, entry] : in_order) section.entries.push_back(std::move(entry));
  return section;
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

  CSimpleIniA parser(/*a_bIsUtf8=*/true, /*a_bMultiKey=*/true);
  if (parser.LoadData(std::string(bytes.begin(), bytes.end())) < 0) return Error{"not an ini file"};
  CSimpleIniA::TNamesDepend names;
  parser.GetAllSections(names);
  names.sort(CSimpleIniA::Entry::LoadOrder());
  Ini ini;
  for (const auto& name : names) ini.sections.push_back(read_section(parser, name.pItem));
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
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(','), text.size());
    if (const std::string_view item = trimmed(text.substr(0, end)); !item.empty()) items.emplace_back(item);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

}  // namespace tracedec::coresight
