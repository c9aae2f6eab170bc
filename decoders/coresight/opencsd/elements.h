#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoders/coresight/opencsd/cycle_counter.h"
#include "decoders/coresight/opencsd/library.h"
#include "decoders/coresight/opencsd/ranges.h"

namespace tracedec::opencsd {

/// Writes OpenCSD's protocol-independent elements as flow.
class Elements final : public FlowClient {
 public:
  Elements(const TraceStream& stream, BlockTable& table, GraphCache& graphs, FlowBuilder& flow);

  void on_packet(const Packet& packet) { cycles_.on_packet(packet); }
  void on_element(std::uint64_t position, const ocsd_generic_trace_elem& element) override;
  std::size_t read_code(std::uint64_t address, std::span<std::uint8_t> into) override;

  /// Call once OpenCSD has returned. False if it has lost the flow without knowing; the gap is then written.
  bool settle();

  void gap(std::uint64_t position, GapCause cause, std::string detail);
  void instrumentation(std::uint64_t channel, std::uint64_t value);
  void end();

 private:
  void take_held();
  void take_range(const ocsd_generic_trace_elem& element, bool before_exception);
  void take_exception(const ocsd_generic_trace_elem& element);
  void take_context(const ocsd_pe_context& context);
  void take_transaction(trace_memtrans_t change);
  void take_software_trace(const ocsd_generic_trace_elem& element);
  void take_time(std::uint64_t ticks);
  void gap(GapCause cause, std::string detail);

  FlowBuilder& flow_;
  Ranges ranges_;
  CycleCounter cycles_;
  double cycles_per_ns_;
  bool m_profile_;
  std::uint32_t tid_in_;
  std::optional<std::uint32_t> tid_;
  bool aarch64_ = false;

  /// One packet's ranges. Only an exception after them tells whether they ran.
  std::vector<ocsd_generic_trace_elem> held_;
  std::uint64_t position_ = 0;
  bool astray_ = false;
};

}  // namespace tracedec::opencsd
