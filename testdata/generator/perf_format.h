#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "generator/bytes.h"

/// The parts of perf.data that the perf tool defines. The kernel's are in <linux/perf_event.h>.
namespace tracedec::generator::perf_format {

constexpr std::uint32_t header_attr = 64;
constexpr std::uint32_t finished_round = 68;
constexpr std::uint32_t id_index = 69;
constexpr std::uint32_t auxtrace_info = 70;
constexpr std::uint32_t auxtrace = 71;
constexpr std::uint32_t time_conv = 79;
constexpr std::uint32_t header_feature = 80;
constexpr std::uint32_t finished_init = 82;

constexpr std::size_t record_header_size = 8;
constexpr std::size_t auxtrace_record_size = 48;
/// For a process, thread or CPU: any.
constexpr std::uint64_t any = ~std::uint64_t{0};

/// Appends text and one or more zeros, in all a multiple of `unit` bytes.
inline void put_text(Bytes& out, std::string_view text, std::size_t unit = 8) {
  out.insert(out.end(), text.begin(), text.end());
  out.resize(out.size() + round_up(text.size() + 1, unit) - text.size());
}

inline void put_record(Bytes& out, std::uint32_t type, std::uint16_t misc, ByteView body) {
  const std::size_t size = record_header_size + body.size();
  if (size > UINT16_MAX) throw std::runtime_error("a perf.data record holds less than 64 KiB");
  put(out, type, 4);
  put(out, misc, 2);
  put(out, size, 2);
  put(out, body);
}

}  // namespace tracedec::generator::perf_format
