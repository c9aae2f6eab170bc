#include "symbolize/zip.h"

#include <algorithm>
#include <optional>

#include "symbolize/byte_reader.h"

namespace tracedec::zip {
namespace {

constexpr std::uint32_t local_signature = 0x04034b50;
constexpr std::uint32_t entry_signature = 0x02014b50;
constexpr std::uint32_t end_signature = 0x06054b50;
constexpr std::uint64_t local_size = 30;
constexpr std::uint64_t entry_size = 46;
constexpr std::uint64_t end_size = 22;

/// The record that ends an archive may be followed by a comment.
std::optional<std::uint64_t> find_directory(Bytes archive) {
  constexpr std::uint64_t longest_comment = 0xffff;
  for (std::uint64_t back = end_size; back <= std::min(archive.size(), end_size + longest_comment); ++back) {
    const std::uint64_t end = archive.size() - back;
    if (number_at(archive, end, 4) == end_signature) return number_at(archive, end + 16, 4);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Member> stored_members(Bytes archive) {
  const auto u16 = [&](std::uint64_t offset) { return number_at(archive, offset, 2); };
  const auto u32 = [&](std::uint64_t offset) { return number_at(archive, offset, 4); };
  std::vector<Member> members;
  if (u32(0) != local_signature) return members;
  for (std::uint64_t entry = find_directory(archive).value_or(0); u32(entry) == entry_signature;) {
    const bool stored = u16(entry + 10) == 0;
    const std::uint64_t size = u32(entry + 20);
    const std::uint64_t name_size = u16(entry + 28);
    const std::uint64_t local = u32(entry + 42);
    const std::uint64_t name = entry + entry_size;
    if (name + name_size > archive.size()) break;
    // The local header has lengths of its own: that is where alignment is added.
    const std::uint64_t offset = local + local_size + u16(local + 26) + u16(local + 28);
    if (stored && u32(local) == local_signature && offset + size <= archive.size()) {
      members.push_back({{reinterpret_cast<const char*>(archive.data() + name), name_size}, offset, size});
    }
    entry = name + name_size + u16(entry + 30) + u16(entry + 32);
  }
  return members;
}

}  // namespace tracedec::zip
