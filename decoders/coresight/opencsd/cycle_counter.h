#pragma once

#include <cstdint>
#include <optional>

#include "decoders/coresight/opencsd/library.h"
#include "decoders/coresight/opencsd/ranges.h"

namespace tracedec::opencsd {

/// Turns the cycle counts that OpenCSD finds into marks. What a count means depends on the protocol.
class CycleCounter {
 public:
  CycleCounter(const TraceStream& stream, const Ranges& ranges, MeterWriter& meters);

  /// Before OpenCSD decodes the packet, and once its flow is written.
  void on_packet(const Packet& packet);
  void after_packet();

  /// Once the element's flow is written.
  void after_element(std::uint64_t position, const ocsd_generic_trace_elem& element);

  /// Call at a break in the flow, with no block open.
  void flush();
  void before_trace_on();

 private:
  enum class Protocol : std::uint8_t { other, etm3, ptm, etm4 };

  void count(std::uint64_t cycles);

  const Ranges& ranges_;
  MeterWriter& meters_;
  Protocol protocol_ = Protocol::other;

  std::uint64_t unmarked_ = 0;  // Of the open block's instructions.
  std::uint64_t threshold_ = 0;
  std::optional<std::uint64_t> in_packet_;
  std::optional<std::uint64_t> break_at_;  // The position of the last packet that measured a break.
};

}  // namespace tracedec::opencsd
