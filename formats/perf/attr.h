#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/files.h"
#include "core/profile.h"

namespace tracedec::perf {

/// The values of `Attr::type` that are the same on every machine.
inline constexpr std::uint32_t hardware_type = 0;
inline constexpr std::uint32_t software_type = 1;
inline constexpr std::uint32_t tracepoint_type = 2;
inline constexpr std::uint32_t raw_type = 4;

/// The bits of `Attr::sample_type`.
namespace sampled {
inline constexpr std::uint64_t ip = 1 << 0;
inline constexpr std::uint64_t tid = 1 << 1;
inline constexpr std::uint64_t time = 1 << 2;
inline constexpr std::uint64_t addr = 1 << 3;
inline constexpr std::uint64_t read = 1 << 4;
inline constexpr std::uint64_t callchain = 1 << 5;
inline constexpr std::uint64_t id = 1 << 6;
inline constexpr std::uint64_t cpu = 1 << 7;
inline constexpr std::uint64_t period = 1 << 8;
inline constexpr std::uint64_t stream_id = 1 << 9;
inline constexpr std::uint64_t raw = 1 << 10;
inline constexpr std::uint64_t branch_stack = 1 << 11;
inline constexpr std::uint64_t regs_user = 1 << 12;
inline constexpr std::uint64_t stack_user = 1 << 13;
inline constexpr std::uint64_t weight = 1 << 14;
inline constexpr std::uint64_t data_src = 1 << 15;
inline constexpr std::uint64_t identifier = 1 << 16;
inline constexpr std::uint64_t transaction = 1 << 17;
inline constexpr std::uint64_t regs_intr = 1 << 18;
inline constexpr std::uint64_t phys_addr = 1 << 19;
inline constexpr std::uint64_t aux = 1 << 20;
inline constexpr std::uint64_t cgroup = 1 << 21;
inline constexpr std::uint64_t data_page_size = 1 << 22;
inline constexpr std::uint64_t code_page_size = 1 << 23;
inline constexpr std::uint64_t weight_struct = 1 << 24;
}  // namespace sampled

/// The bits of its word of flags.
namespace flag {
inline constexpr std::uint64_t exclude_user = 1 << 4;
inline constexpr std::uint64_t exclude_kernel = 1 << 5;
inline constexpr std::uint64_t mmap = 1 << 8;
inline constexpr std::uint64_t comm = 1 << 9;
inline constexpr std::uint64_t frequency = 1 << 10;
inline constexpr std::uint64_t task = 1 << 13;
inline constexpr std::uint64_t sample_id_all = 1 << 18;
inline constexpr std::uint64_t mmap2 = 1 << 23;
inline constexpr std::uint64_t clock_id = 1 << 25;
}  // namespace flag

/// What is needed of a perf_event_attr.
struct Attr {
  static constexpr std::size_t first_published_size = 64;

  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t fixed_period = 1;  ///< 1 if it samples at a frequency.
  std::uint64_t sample_type = 0;
  std::uint64_t read_format = 0;
  std::uint64_t branch_sample_type = 0;
  std::uint64_t regs_user = 0;
  std::uint64_t regs_intr = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool sample_id_all = false;
  std::optional<std::int32_t> clock_id{};  ///< If its times are a POSIX clock's, as after `perf record -k`.
  bool tracks_tasks = false;               ///< Asks for mapping, name or fork records.

  /// Of any length: fields that the writer did not know are zero, and newer ones are ignored.
  static Attr parse(Bytes bytes);

  bool samples(std::uint64_t fields) const { return (sample_type & fields) != 0; }
};

using PmuNames = std::map<std::uint32_t, std::string>;

/// What the periods of an event of that name count.
std::optional<Weight> measure_of(const Attr& attr, std::string_view name);

/// A name as `perf record -e` takes it, for an event that the recording does not describe.
std::string default_name(const Attr& attr, const PmuNames& pmus);

}  // namespace tracedec::perf
