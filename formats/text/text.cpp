#include "formats/text/text.h"

#include <array>

#include <fmt/core.h>

#include "formats/text/letters.h"

namespace tracedec::text {

std::string printable(std::string_view name) {
  if (is_plain_ascii(name)) return std::string(name);
  std::string shown;
  while (!name.empty()) {
    const Letter letter = first_letter(name);
    const auto code = static_cast<std::uint32_t>(letter.code);
    if (!letter.is_control()) {
      shown += name.substr(0, letter.size);
    } else {
      shown += letter.size == 1 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    }
    name.remove_prefix(letter.size);
  }
  return shown;
}

std::string seconds(std::uint64_t time_ns) {
  constexpr std::uint64_t second = 1'000'000'000;
  return fmt::format("{}.{:09}", time_ns / second, time_ns % second);
}

std::string duration(std::uint64_t time_ns) {
  if (time_ns < 1000) return fmt::format("{} ns", time_ns);
  constexpr std::array units{"us", "ms", "s"};
  double amount = static_cast<double>(time_ns) / 1000;
  std::size_t unit = 0;
  for (; amount >= 999.95 && unit + 1 < units.size(); ++unit) amount /= 1000;
  return fmt::format("{:.{}f} {}", amount, amount < 10 ? 2 : 1, units[unit]);
}

std::string grouped(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", grouped(count / 1000), count % 1000);
}

std::string byte_size(std::uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1023.95 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string styled(std::string_view text, Style style, bool color) {
  constexpr std::array codes{"2", "33", "36", "1;31"};
  return color ? fmt::format("\033[{}m{}\033[0m", codes[static_cast<std::size_t>(style)], text)
               : std::string(text);
}

}  // namespace tracedec::text
