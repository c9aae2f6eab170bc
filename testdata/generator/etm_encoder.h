#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/clock.h"
#include "generator/etm_packets.h"
#include "generator/step.h"

namespace tracedec::generator {

struct EtmOptions {
  std::size_t sync_period = 4096;  ///< Bytes between sync points. Hardware offers 256 and its doubles.
  bool return_stack = false;
  bool cycle_counts = false;
  std::uint32_t cycle_threshold = 256;  ///< Cycles that must pass between two counts, as by perf's default.
  /// As the architecture has it: counts hold the kernel's cycles too, and the first is unknown.
  bool counter_runs_on = false;
  bool timestamps = false;
  bool context_ids = false;
  std::uint64_t seed = 1;  ///< Picks among packets that say the same.
};

/// The ETMv4 unit of one AArch64 CPU, set to trace user mode only. It starts in the kernel, and never
/// speculates.
class EtmEncoder {
 public:
  explicit EtmEncoder(const EtmOptions& options = {}) : options_(options), random_(options.seed) {}

  /// If the CPU is in the kernel, it returns to user mode at `ip`.
  void enter(std::uint64_t ip);
  /// Enters first.
  void execute(const Step& step);
  /// Enters the kernel before the instruction that the last step leads to. Does nothing in the kernel.
  void interrupt(EtmException type = EtmException::irq);
  bool in_user_mode() const { return in_user_mode_; }
  /// Sets the context ID of the code that the next branch, or return from the kernel, leads to.
  void set_context_id(std::uint32_t id);

  void elapse(std::uint64_t cycles);
  /// In the kernel: tracing was switched off, and comes back on at that later tick.
  void restart_at(std::uint64_t tick);
  std::uint64_t now() const { return now_; }
  std::uint64_t cycles_in_packets() const { return cycles_in_packets_; }

  /// Puts a sync point before the next step that follows a branch or the kernel.
  void sync() { sync_due_ = true; }
  /// For when no decoder will see the trace so far: puts a sync point before the very next step.
  void start_afresh() { sync_due_ = after_branch_ = true; }

  /// Drops packets until `recover`, which then writes Overflow.
  void overflow();
  void recover();

  /// Bytes written since the last `take`.
  std::size_t size() const { return packets_.bytes().size(); }
  /// Hands over those bytes, and any atoms that were being held back.
  Bytes take();

 private:
  void announce_position(std::uint64_t ip);
  void write_sync();
  void encode_branch(const Step& step);
  void push_return(std::uint64_t address);
  void write_exception(EtmException type, std::uint64_t return_address);
  void write_cycles();
  EtmPackets& after_atoms();
  bool one_in(std::uint64_t count);

  EtmOptions options_;
  std::uint64_t random_;
  EtmPackets packets_;
  std::uint64_t taken_bytes_ = 0;
  std::uint64_t last_sync_offset_ = 0;
  bool sync_due_ = true;
  bool overflowing_ = false;
  bool trace_is_on_ = false;

  bool in_user_mode_ = false;
  /// Anywhere else, an address packet would skip the instructions since the last atom.
  bool after_branch_ = false;
  std::uint64_t next_ip_ = 0;
  EtmContext context_;
  bool context_changed_ = false;
  std::vector<std::uint64_t> returns_;
  std::string atoms_;

  std::uint64_t now_ = clock::first_tick;
  std::uint64_t uncounted_cycles_ = 0;
  std::uint64_t cycles_in_packets_ = 0;
  bool counter_is_new_ = true;
};

}  // namespace tracedec::generator
