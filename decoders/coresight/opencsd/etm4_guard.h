#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "decoders/coresight/opencsd/library.h"

namespace tracedec::opencsd {

/// Follows the packets of ETMv4 and ETE for what OpenCSD, or an old version of it, gets wrong.
class Etm4Guard {
 public:
  explicit Etm4Guard(const TraceStream& stream)
      : speculation_depth_(register_value(stream, "TRCIDR8")),
        misses_commits_(Library::is_older_than(1, 6, 1) && speculation_depth_ > 0 &&
                        (register_value(stream, "TRCIDR0") & commits_apart) == 0),
        has_return_stack_((register_value(stream, "TRCCONFIGR") & return_stack) != 0) {}

  void see(const Packet& packet) {
    const auto& parsed = *static_cast<const ocsd_etmv4_i_pkt*>(packet.parsed);
    if (packet.kind != Packet::Kind::other || packet.bytes.empty()) return;
    if (parsed.type == ETM4_PKT_I_TRACE_INFO && !std::exchange(started_, true)) {
      starts_in_speculation_ = parsed.curr_spec_depth > 0 && Library::is_older_than(1, 8, 0);
    }
    if (misses_commits_ && started_) commits_ = commits_in(parsed, packet.bytes);
    if (parsed.type == ETM4_PKT_I_EXCEPT || (parsed.type == ETM4_PKT_I_Q && parsed.Q_pkt.addr_present == 0)) {
      awaits_address_ = true;
    } else if (parsed.type > ETM4_PKT_I_CTXT && parsed.type <= ETM4_PKT_I_ADDR_L_64IS1) {
      awaits_address_ = false;
    }
    count_fresh_atoms(parsed, packet.bytes);
  }

  void reset() {
    started_ = starts_in_speculation_ = awaits_address_ = false;
    commits_ = 0;
    fresh_atoms_ = 0;
  }

  /// Old versions count the commits for elements from before the first Trace Info against later ones.
  bool starts_in_speculation() const { return starts_in_speculation_; }

  /// Committing an exception or a Q element that lacks its address makes OpenCSD read past its stack. So does
  /// a later element, if that brings an address and is then cancelled.
  bool would_crash_on(std::uint8_t header) const {
    const bool is_harmless =
        header <= ETM4_PKT_I_TRACE_ON || (header >= ETM4_PKT_I_IGNORE && header < ETM4_PKT_I_Q);
    return awaits_address_ && !is_harmless;
  }

  /// If a mispredict has an address to drop on its way back to an atom, OpenCSD goes on with an iterator that
  /// it has erased through.
  bool may_mispredict_past_address(std::uint8_t header, std::uint8_t next) const {
    if (header < ETM4_PKT_I_CANCEL_F1_MISPRED || header >= ETM4_PKT_I_COND_I_F2) return false;
    return fresh_atoms_after(header, next) == 0;
  }

  /// Whether an Exception packet with this second byte also gives the target of the last branch. OpenCSD
  /// takes that from the return stack all the same, and later returns go wrong.
  bool would_pop_wrongly(std::uint8_t exception) const {
    return has_return_stack_ && started_ && (exception & 0x41) == 0x40;
  }
  /// Addresses, which stop it. Three repeats of the oldest of three leave the address history as it was.
  static constexpr std::array<std::uint8_t, 3> idle_addresses{0x92, 0x92, 0x92};

  /// A Commit packet to feed next, if the last packet was a cycle count whose commits OpenCSD ignores.
  std::vector<std::uint8_t> take_commit() {
    if (commits_ == 0) return {};
    std::vector<std::uint8_t> packet{ETM4_PKT_I_COMMIT};
    for (; commits_ > 0; commits_ >>= 7) packet.push_back((commits_ & 0x7f) | (commits_ > 0x7f ? 0x80 : 0));
    return packet;
  }

 private:
  static constexpr std::uint32_t commits_apart = 1U << 29;  // TRCIDR0.COMMOPT
  static constexpr std::uint32_t return_stack = 1U << 12;   // TRCCONFIGR.RS

  std::uint32_t commits_in(const ocsd_etmv4_i_pkt& parsed, Bytes bytes) const {
    if (parsed.type == ETM4_PKT_I_CCNT_F1 || parsed.type == ETM4_PKT_I_CCNT_F3) return parsed.commit_elements;
    if (parsed.type != ETM4_PKT_I_CCNT_F2) return 0;
    return (bytes[1] >> 4) + ((bytes[0] & 1) != 0 ? speculation_depth_ - 15 : 1);
  }

  /// For a Cancel or Mispredict packet with these first bytes.
  std::uint64_t fresh_atoms_after(std::uint8_t header, std::uint8_t next) const {
    std::uint64_t atoms = (header & 3) == 2 ? 2 : std::min(header & 3, 1);
    std::uint64_t cancels = header >= ETM4_PKT_I_CANCEL_F2 ? 1 : 0;
    if (header >= ETM4_PKT_I_CANCEL_F3) {
      atoms = header & 1;
      cancels = (header >> 1 & 3) + 2;
    } else if (header < ETM4_PKT_I_MISPREDICT) {
      atoms = 0;
      cancels = next < 0x80 ? next : fresh_atoms_;
    }
    return fresh_atoms_ + atoms - std::min(cancels, fresh_atoms_ + atoms);
  }

  void count_fresh_atoms(const ocsd_etmv4_i_pkt& parsed, Bytes bytes) {
    const std::uint8_t header = bytes[0];
    if (header >= ETM4_PKT_I_ATOM_F6) {
      fresh_atoms_ += parsed.atom.num;
    } else if (header > ETM4_PKT_I_CTXT + 1 || header == ETM4_PKT_I_TRACE_INFO) {
      fresh_atoms_ = 0;
    } else if (header >= ETM4_PKT_I_CANCEL_F1 && header < ETM4_PKT_I_COND_I_F2) {
      fresh_atoms_ = fresh_atoms_after(header, bytes.size() > 1 ? bytes[1] : 0);
    }
  }

  std::uint32_t speculation_depth_;
  bool misses_commits_;
  bool has_return_stack_;
  bool started_ = false;
  bool starts_in_speculation_ = false;
  bool awaits_address_ = false;
  std::uint32_t commits_ = 0;
  std::uint64_t fresh_atoms_ = 0;  // Since the last address, less those that were cancelled.
};

}  // namespace tracedec::opencsd
