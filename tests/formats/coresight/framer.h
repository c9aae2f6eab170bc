#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracedec::test {

struct Burst {
  std::uint8_t id;
  std::string bytes;
};

inline const std::string full_sync = "\xff\xff\xff\x7f";
inline const std::string barrier = full_sync + full_sync + full_sync + full_sync;

/// Memory-aligned frames, filled up with the null ID.
inline std::string frames(const std::vector<Burst>& bursts) {
  std::vector<Burst> singles;
  for (const Burst& burst : bursts) {
    for (const char byte : burst.bytes) singles.push_back({burst.id, std::string(1, byte)});
  }
  const auto id_at = [&](std::size_t index) { return index < singles.size() ? singles[index].id : 0; };
  const auto byte_at = [&](std::size_t index) {
    return index < singles.size() ? singles[index].bytes[0] : '\0';
  };

  std::string framed;
  int id = -1;
  for (std::size_t next = 0; next < singles.size();) {
    int flags = 0;
    for (int pair = 0; pair < 8; ++pair) {
      const bool has_second = pair < 7;
      const bool delayed = has_second && id_at(next) == id && id_at(next + 1) != id;
      if (delayed || id_at(next) != id) {
        id = id_at(delayed ? next + 1 : next);
        framed += static_cast<char>(id << 1 | 1);
        if (delayed) flags |= 1 << pair;
      } else {
        flags |= (byte_at(next) & 1) << pair;
        framed += static_cast<char>(byte_at(next++) & ~1);
      }
      if (has_second) framed += byte_at(next++);
    }
    framed += static_cast<char>(flags);
  }
  return framed;
}

}  // namespace tracedec::test
