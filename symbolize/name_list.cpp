#include "symbolize/name_list.h"

#include <algorithm>
#include <charconv>

#include "symbolize/compression.h"
#include "symbolize/range_map.h"
#include "tracedec/flow.h"

namespace tracedec {
namespace {

constexpr std::string_view blanks = " \t";

bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

void drop(std::string_view& text, std::size_t count) { text.remove_prefix(std::min(count, text.size())); }

}  // namespace

Result<Bytes> plain_text(Bytes file, std::vector<std::uint8_t>& room) {
  const auto starts_with = [&](std::string_view magic) { return as_text(file).starts_with(magic); };
  if (starts_with("\x1f\x8b")) {
    auto unpacked = unpack_gzip(file, longest_name_list);
    if (!unpacked) return unpacked.error();
    room = std::move(*unpacked);
    file = room;
  }
  if (starts_with("\xff\xfe") || starts_with("\xfe\xff")) return Error{"is in UTF-16, not UTF-8"};
  if (starts_with("\x28\xb5\x2f\xfd") || starts_with("\3757zXZ") || starts_with("BZh"))
    return Error{"is compressed, and not with gzip"};
  return file;
}

WordReader::WordReader(Bytes text) : text_(as_text(text)) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text_.starts_with(byte_order_mark)) drop(text_, byte_order_mark.size());
}

bool WordReader::next_line() {
  if (text_.empty()) return false;
  line_ = text_.substr(0, std::ranges::find_if(text_, ends_line) - text_.begin());
  drop(text_, line_.size() + 1);
  line_ = line_.substr(0, line_.find_last_not_of(blanks) + 1);
  drop(line_, line_.find_first_not_of(blanks));
  return true;
}

std::string_view WordReader::word() {
  const std::string_view taken = line_.substr(0, line_.find_first_of(blanks));
  drop(line_, line_.find_first_not_of(blanks, taken.size()));
  return taken;
}

std::optional<std::uint64_t> WordReader::hex() {
  std::string_view digits = word();
  if (digits.starts_with("0x") || digits.starts_with("0X")) drop(digits, 2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

NameList read_perf_map(Bytes text) {
  std::vector<RangeMap<std::string_view>::Entry> layers;
  for (WordReader reader(text); reader.next_line();) {
    const auto start = reader.hex();
    const auto size = reader.hex();
    if (start && size && *start + *size > *start && !reader.rest_of_line().empty())
      layers.push_back({*start, *start + *size, reader.rest_of_line()});
  }
  NameList list;
  const RangeMap<std::string_view> visible(layers);
  const auto parts = visible.up_to(no_address);
  for (const auto& [start, end, name] : parts) {
    elf::Symbol* last = list.symbols.empty() ? nullptr : &list.symbols.back();
    if (last != nullptr && last->name.data() == name.data() && last->address + last->size == start) {
      last->size += end - start;
    } else {
      list.symbols.push_back({.address = start, .size = end - start, .name = name});
    }
  }
  return list;
}

}  // namespace tracedec
