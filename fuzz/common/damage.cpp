#include "common/damage.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace tracedec::fuzz {
namespace {

std::string junk(std::size_t size, std::mt19937_64& random) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// Next to a power of two at which some type or check gives way.
std::uint64_t extreme(std::mt19937_64& random) {
  constexpr auto bits = std::to_array<unsigned>({0, 7, 8, 15, 16, 24, 30, 31, 32, 40, 62, 63});
  const std::uint64_t power = std::uint64_t{1} << bits[random() % bits.size()];
  const std::uint64_t value = power - random() % 2;
  return random() % 4 == 0 ? ~value : value;
}

std::string set_field(std::string& bytes, std::size_t at, std::mt19937_64& random) {
  const std::size_t size = std::size_t{2} << random() % 3;
  const std::uint64_t value = extreme(random);
  at -= at % size;
  for (std::size_t i = 0; i < size && at + i < bytes.size(); ++i)
    bytes[at + i] = static_cast<char>(value >> (8 * i));
  return fmt::format("{} bytes at {} set to {:#x}", size, at, value);
}

std::string set_number(std::string& bytes, std::size_t at, std::mt19937_64& random) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t start = bytes.find_first_of(digits, at);
  const bool is_text = bytes.find('\0', at) == std::string::npos;
  if (!is_text || start == std::string::npos) return set_field(bytes, at, random);
  const std::uint64_t value = extreme(random);
  bytes.replace(start, bytes.find_first_not_of(digits, start) - start, std::to_string(value));
  return fmt::format("the number at {} set to {}", start, value);
}

}  // namespace

std::string damage(std::string& bytes, std::mt19937_64& random) {
  if (bytes.empty()) bytes = junk(1, random);
  // Headers come first, and have the most fields.
  const std::size_t reach = random() % 4 == 0 ? std::min<std::size_t>(bytes.size(), 512) : bytes.size();
  const std::size_t at = random() % reach;
  const std::size_t longest = std::size_t{2} << random() % 12;
  const std::size_t size = std::min(1 + random() % longest, bytes.size() - at);
  const auto stretch = [&](std::string_view what) {
    return fmt::format("{} bytes {} at {}", size, what, at);
  };
  switch (random() % 12) {
    case 0: bytes.resize(at); return fmt::format("cut at {}", at);
    case 1: bytes.replace(at, size, size, '\0'); return stretch("zeroed");
    case 2: bytes.replace(at, size, junk(size, random)); return stretch("garbled");
    case 3: bytes.insert(at, junk(size, random)); return stretch("inserted");
    case 4: bytes.erase(at, size); return stretch("removed");
    case 5: bytes.insert(at, bytes.substr(at, size)); return stretch("doubled");
    case 6: bytes += junk(longest, random); return fmt::format("{} bytes of junk added", longest);
    case 7:
    case 8:
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
      return fmt::format("a bit flipped at {}", at);
    case 9: return set_field(bytes, at, random);
    default: return set_number(bytes, at, random);
  }
}

}  // namespace tracedec::fuzz
