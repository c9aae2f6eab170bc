#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/files.h"

namespace tracedec::lttng {

/// As much of a trace's `metadata` as it takes to find its packets. Events are left to libbabeltrace2.
struct Metadata {
  /// In bytes, from the start of a packet. The size is 0 if packets have no such field.
  struct Field {
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  std::string text{};
  std::string uuid{};  ///< Its 16 bytes, or none.
  std::map<std::string, std::string, std::less<>> environment{};
  bool is_big_endian = false;
  std::map<std::string, Field, std::less<>> fields{};  ///< Of a packet's header and context.
  std::size_t header_size = 0;                         ///< Of both.

  Field field(std::string_view name) const;
  /// Empty if the environment lacks it.
  std::string setting(std::string_view name) const;
};

bool is_metadata(Bytes head);
Result<Metadata> read_metadata(const std::string& path);

std::uint64_t number_in(Bytes bytes, bool is_big_endian);

}  // namespace tracedec::lttng
