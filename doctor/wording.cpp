#include "doctor/wording.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include <fmt/format.h>

namespace tracedec::doctor {

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string listed(std::span<const std::string> names, std::size_t most) {
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.first(most), ", "), names.size() - most);
}

std::string tally(std::span<const Finding> findings) {
  const auto problems =
      static_cast<std::size_t>(std::ranges::count(findings, Severity::problem, &Finding::severity));
  const std::size_t notes = findings.size() - problems;
  if (notes == 0) return counted(problems, "problem");
  return (problems > 0 ? counted(problems, "problem") + " and " : "") + counted(notes, "note");
}

std::uint64_t buffer_to_hold(std::uint64_t bytes) { return std::bit_ceil(std::min(bytes, largest_buffer)); }

std::string size_argument(std::uint64_t bytes) {
  if (bytes % (1 << 30) == 0) return fmt::format("{}G", bytes >> 30);
  return bytes % (1 << 20) == 0 ? fmt::format("{}M", bytes >> 20) : fmt::format("{}K", (bytes + 1023) >> 10);
}

std::optional<std::uint64_t> parse_buffer_size(std::string_view text) {
  constexpr std::uint64_t page = 4096;
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  if (error != std::errc() || number == 0 || text.size() > 1) return std::nullopt;
  if (text.empty()) return number * page;
  const std::size_t unit = std::string_view("BKMG").find(text.front());
  return unit != std::string_view::npos ? std::optional(std::uint64_t{number} << (10 * unit)) : std::nullopt;
}

}  // namespace tracedec::doctor
