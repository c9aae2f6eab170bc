#include "pipeline/values.h"

#include <charconv>
#include <limits>
#include <memory>

namespace tracedec::values {
namespace {

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value, base);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// Removes a last part such as ":0x1000" from the text.
std::optional<std::uint64_t> take_suffix(std::string_view& text, char separator, int bare_base = 10) {
  const std::size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const auto value = parse_number(text.substr(at + 1), bare_base);
  if (value) text = text.substr(0, at);
  return value;
}

/// The number with its point moved so many places to the right, if that makes it whole.
std::optional<std::uint64_t> parse_decimal(std::string_view text, std::size_t places) {
  const std::size_t point = text.find('.');
  std::string decimals(point == std::string_view::npos ? "" : text.substr(point + 1));
  if (text.empty() || point == 0 || decimals.size() > places) return std::nullopt;
  decimals.resize(places, '0');
  return parse_digits(std::string(text.substr(0, point)) + decimals, 10);
}

}  // namespace

std::optional<std::uint64_t> parse_number(std::string_view text, int bare_base) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  return hex ? parse_digits(text.substr(2), 16) : parse_digits(text, bare_base);
}

ImageOption parse_image(std::string_view text) {
  ImageOption image;
  // Listings show addresses without 0x, and those get pasted here.
  image.address = take_suffix(text, '@', 16);
  const auto last = take_suffix(text, ':');
  const auto before_last = last ? take_suffix(text, ':') : std::nullopt;
  image.offset = before_last ? before_last : last;
  if (before_last) image.size = last;
  image.path = text;
  return image;
}

bool parse_ids(std::string_view text, std::vector<std::int32_t>& ids) {
  constexpr std::uint64_t longest_range = 1 << 16;
  for (;;) {
    const std::size_t comma = text.find(',');
    const std::string_view item = text.substr(0, comma);
    const std::size_t dash = item.find('-');
    const auto first = parse_digits(item.substr(0, dash), 10);
    const auto last = dash == std::string_view::npos ? first : parse_digits(item.substr(dash + 1), 10);
    if (!first || !last || *last > std::numeric_limits<std::int32_t>::max() || *first > *last ||
        *last - *first > longest_range) {
      return false;
    }
    for (std::uint64_t id = *first; id <= *last; ++id) ids.push_back(static_cast<std::int32_t>(id));
    if (comma == std::string_view::npos) return true;
    text.remove_prefix(comma + 1);
  }
}

bool parse_time_range(std::string_view text, Selection& selection) {
  const std::size_t comma = text.find(',');
  const std::string_view from = text.substr(0, comma);
  const std::string_view to = comma == std::string_view::npos ? "" : text.substr(comma + 1);
  selection.from_ns = parse_decimal(from, 9);
  selection.to_ns = parse_decimal(to, 9);
  return (selection.from_ns || from.empty()) && (selection.to_ns || to.empty()) &&
         (!selection.to_ns || selection.from_ns <= selection.to_ns);
}

std::optional<std::uint64_t> parse_duration(std::string_view text) {
  if (text == "0") return 0;
  std::size_t places = 0;
  for (const std::string_view unit : {"ns", "us", "ms", "s"}) {
    if (text.ends_with(unit)) return parse_decimal(text.substr(0, text.size() - unit.size()), places);
    places += 3;
  }
  return std::nullopt;
}

std::optional<Period> parse_period(std::string_view text) {
  const bool is_count = text.ends_with('i') || text.ends_with('c');
  const auto length = is_count ? parse_digits(text.substr(0, text.size() - 1), 10) : parse_duration(text);
  if (length.value_or(0) == 0) return std::nullopt;
  if (!is_count) return Period{Weight::time, *length};
  return Period{text.ends_with('i') ? Weight::instructions : Weight::cycles, *length};
}

bool parse_shard(std::string_view text, Shard& shard) {
  const std::uint64_t count = take_suffix(text, '/').value_or(0);
  const std::uint64_t number = parse_number(text).value_or(0);
  if (number == 0 || number > count || count > std::numeric_limits<std::uint32_t>::max()) return false;
  shard = {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(count)};
  return true;
}

bool parse_register(std::string_view text, Options& options) {
  const auto value = take_suffix(text, '=');
  if (value) options.registers[std::string(text)] = *value;
  return value && !text.empty();
}

}  // namespace tracedec::values
