#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <opencsd/c_api/opencsd_c_api.h>

#include "core/trace.h"

namespace tracedec::opencsd {

/// 0 if the recording does not give it.
std::uint32_t register_value(const TraceStream& stream, std::string_view name);

inline bool is_m_profile(const TraceStream& stream) { return register_value(stream, "profile") == 2; }

/// For ETMv3 and PTM.
inline bool is_cycle_accurate(const TraceStream& stream) {
  return (register_value(stream, "ETMCR") & 1 << 12) != 0;
}

struct Packet {
  enum class Kind : std::uint8_t { other, sync, unsynced, bad, overflow, discard };

  Kind kind{};
  std::uint64_t position = 0;  ///< Within the run.
  Bytes bytes{};
  const void* parsed = nullptr;  ///< OpenCSD's structure for the protocol.
};

/// Told of each packet before OpenCSD decodes it.
class PacketClient {
 public:
  virtual ~PacketClient() = default;
  virtual void on_packet(const Packet& packet) = 0;
};

class FlowClient {
 public:
  virtual ~FlowClient() = default;
  virtual void on_element(std::uint64_t position, const ocsd_generic_trace_elem& element) = 0;
  /// `address` is that of an instruction. Returns how many bytes there are.
  virtual std::size_t read_code(std::uint64_t address, std::span<std::uint8_t> into) = 0;
};

/// OpenCSD, set up for one stream. Threads may each use their own at the same time.
class Library {
 public:
  /// Without `flow`, it only parses packets.
  Library(const TraceStream& stream, PacketClient& packets, FlowClient* flow);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  static bool is_older_than(unsigned major, unsigned minor, unsigned patch);

  /// Why OpenCSD does not take the stream's configuration. Unless it is empty, call nothing else.
  const std::string& refusal() const { return refusal_; }
  bool is_etm4() const { return protocol_ == OCSD_PROTOCOL_ETMV4I; }

  /// Returns false if OpenCSD could not decode the packet that the byte ends; `reset` must follow.
  bool feed(std::uint64_t position, std::uint8_t byte);
  void finish() { run(OCSD_OP_EOT); }
  /// Drops all state, and waits for a sync point.
  void reset() { run(OCSD_OP_RESET); }
  /// Drops the code that OpenCSD has cached.
  void forget_code();

  /// As "KIND : description; details".
  std::string text_of(const Packet& packet) const;

 private:
  ocsd_err_t create_decoder(const TraceStream& stream);
  ocsd_err_t attach_clients();
  ocsd_err_t attach_code();
  ocsd_datapath_resp_t run(ocsd_datapath_op_t operation);
  std::uint64_t position_of(ocsd_trc_index_t index) const;

  PacketClient& packets_;
  FlowClient* flow_;
  dcd_tree_handle_t tree_ = nullptr;
  ocsd_trace_protocol_t protocol_ = OCSD_PROTOCOL_UNKNOWN;
  unsigned char id_ = 0;
  std::uint64_t position_ = 0;
  std::string refusal_;
};

}  // namespace tracedec::opencsd
