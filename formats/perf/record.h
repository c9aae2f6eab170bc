#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/files.h"

namespace tracedec::perf {

/// The records that are read or written; `record_name` knows the others too.
enum class RecordType : std::uint8_t {
  mmap = 1,
  lost = 2,
  comm = 3,
  fork = 7,
  sample = 9,
  mmap2 = 10,
  aux = 11,
  itrace_start = 12,
  context_switch = 14,
  switch_cpu_wide = 15,
  ksymbol = 17,
  text_poke = 20,
  aux_output_hw_id = 21,
  header_attr = 64,
  header_tracing_data = 66,
  header_build_id = 67,
  finished_round = 68,
  id_index = 69,
  auxtrace_info = 70,
  auxtrace = 71,
  auxtrace_error = 72,
  event_update = 78,
  time_conv = 79,
  header_feature = 80,
  compressed = 81,
  finished_init = 82,
  compressed2 = 83,
  other = 255,
};

/// Values of `RecordHeader::misc`. A high bit means something else in each kind of record.
namespace misc_bits {
inline constexpr std::uint16_t in_kernel = 1;
inline constexpr std::uint16_t in_user = 2;
inline constexpr std::uint16_t maps_data = 1 << 13;
inline constexpr std::uint16_t comm_is_exec = 1 << 13;
inline constexpr std::uint16_t fork_is_synthesized = 1 << 13;
inline constexpr std::uint16_t switches_out = 1 << 13;
inline constexpr std::uint16_t maps_with_build_id = 1 << 14;
inline constexpr std::uint16_t build_id_has_size = 1 << 15;
}  // namespace misc_bits

/// In a call chain, these say whose addresses follow.
inline constexpr auto kernel_mark = static_cast<std::uint64_t>(-128);
inline constexpr auto user_mark = static_cast<std::uint64_t>(-512);
inline constexpr auto lowest_mark = static_cast<std::uint64_t>(-4095);

/// The types in a KSYMBOL record.
inline constexpr std::uint16_t bpf_symbol = 1;
inline constexpr std::uint16_t out_of_line_symbol = 2;

inline constexpr std::size_t auxtrace_record_size = 48;
/// perf pads the payload of an AUXTRACE record to a multiple of this.
inline constexpr std::uint64_t aux_alignment = 8;

/// The name without PERF_RECORD_, if this is a known kind of record.
std::optional<std::string_view> record_name(std::uint32_t number);

struct RecordHeader {
  static constexpr std::size_t length = 8;

  std::uint32_t number = 0;
  std::uint16_t misc = 0;
  std::uint16_t size = 0;

  /// All zero if there are too few bytes.
  static RecordHeader parse(Bytes bytes);

  /// No writer numbers its records above 16 bits, so such a number is damage rather than a new kind.
  bool plausible() const { return number != 0 && number <= 0xffff && size >= length; }

  RecordType type() const { return number < 255 ? static_cast<RecordType>(number) : RecordType::other; }
  bool has(std::uint16_t bit) const { return (misc & bit) != 0; }
  bool from_kernel() const { return (misc & 7) == misc_bits::in_kernel; }
  bool from_guest() const { return (misc & 7) == 4 || (misc & 7) == 5; }
};

struct Record {
  RecordHeader header{};
  Bytes body{};              ///< Valid until the next record is asked for.
  std::uint64_t offset = 0;  ///< In the file; if `packed`, that of the compressed record.
  bool packed = false;
  std::uint64_t payload_present = 0;  ///< How much the file holds of a payload that follows the record.
};

}  // namespace tracedec::perf
