#pragma once

#include <cstdint>

/// As in docs/limits.md.
namespace tracedec::perf::limits {

inline constexpr std::uint64_t unpacked_floor = 64 << 20;
inline constexpr std::uint64_t unpacked_ratio = 1000;

inline constexpr std::size_t events = 1 << 14;
inline constexpr std::size_t buffers = 1 << 16;
inline constexpr std::size_t damaged_stretches = 1 << 16;
inline constexpr std::size_t damage_by_buffers = 1 << 21;
inline constexpr std::size_t mappings = 1 << 22;
inline constexpr std::size_t task_records = 1 << 22;

}  // namespace tracedec::perf::limits
