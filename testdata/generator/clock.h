#pragma once

#include <cstdint>

/// The simulated machine runs at a steady 2 GHz, so a core cycle is one tick of its time stamp counter.
namespace tracedec::generator::clock {

constexpr std::uint64_t ticks_per_nanosecond = 2;
constexpr std::uint8_t bus_ratio = 10 * ticks_per_nanosecond;  ///< The bus runs at 100 MHz.
constexpr std::uint64_t ticks_per_crystal_tick = 80;
constexpr std::uint64_t first_tick = 2'000'000'000'000;

constexpr std::uint64_t time_shift = 31;
constexpr std::uint64_t time_mult = (std::uint64_t{1} << time_shift) / ticks_per_nanosecond;
constexpr std::uint64_t time_zero = 125'000'000;

/// The nanoseconds that perf's records carry.
constexpr std::uint64_t perf_time(std::uint64_t ticks) { return time_zero + ticks / ticks_per_nanosecond; }

constexpr std::uint64_t ticks(std::uint64_t perf_time) {
  return perf_time > time_zero ? (perf_time - time_zero) * ticks_per_nanosecond : 0;
}

}  // namespace tracedec::generator::clock
