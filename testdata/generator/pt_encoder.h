#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "generator/clock.h"
#include "generator/pt_packets.h"
#include "generator/step.h"

namespace tracedec::generator {

struct PtOptions {
  /// An MTC packet comes every 2^3 crystal ticks, as by perf's default.
  static constexpr int mtc_period = 3;

  std::size_t psb_period = 16384;  ///< Bytes between sync points. Hardware offers 2048 and its doubles.
  bool return_compression = true;
  bool mtc = true;
  bool cyc = false;
  unsigned cyc_thresh = 0;  ///< Unless 0, a CYC waits until 2^(n - 1) cycles have passed.
  bool long_tnt = false;
  bool deferred_tips = false;
  bool power_events = false;  ///< Only says so in the event; the caller writes the packets.
};

/// The trace unit of one CPU, set to trace user mode only. It starts in the kernel.
class PtEncoder {
 public:
  explicit PtEncoder(const PtOptions& options = {}) : options_(options) {}

  /// If the CPU is in the kernel, it returns to user mode at `ip`.
  void enter(std::uint64_t ip);
  /// Enters first.
  void execute(const Step& step);
  /// Enters the kernel before the instruction that the last step leads to. Does nothing in the kernel.
  void interrupt();
  /// In the place of a branch that leads out of the address filter.
  void leave_filter(const Step& step);

  bool in_user_mode() const { return in_user_mode_; }
  /// Sets the width of the code that the next far branch, or return from the kernel, leads to.
  void set_mode(int bits) { next_mode_ = bits; }

  /// Lets time pass, in user mode or in the kernel.
  void elapse(std::uint64_t cycles);
  /// In the kernel: tracing was switched off, and comes back on at that later tick.
  void restart_at(std::uint64_t tick);
  std::uint64_t now() const { return now_; }
  std::uint64_t cycles_in_packets() const { return cycles_in_packets_; }

  /// Puts a sync point before the next step.
  void sync() { sync_due_ = true; }

  /// Drops packets until `recover`, which then writes OVF.
  void overflow() { begin_loss(Loss::overflow); }
  /// Drops packets until `recover`, as when the buffer is full. The trace then starts afresh.
  void buffer_full() { begin_loss(Loss::buffer_full); }
  void recover();

  /// Writes all that must come before a packet that marks the present moment, for the caller to add.
  PtPackets& timed_packet();

  /// Bytes written since the last `take`.
  std::size_t size() const { return packets_.bytes().size(); }
  /// Hands over those bytes, and any packets that were being held back.
  Bytes take();

 private:
  enum class Loss : std::uint8_t { none, overflow, buffer_full };

  void begin_loss(Loss loss);
  void encode_branch(const Step& step);
  void push_return(std::uint64_t address);
  void encode_return(std::uint64_t target);
  void add_outcome(bool taken);
  void indirect_target(std::uint64_t target);
  void flush();
  void write_cycles();
  void write_time();
  void write_sync(std::uint64_t ip);

  PtOptions options_;
  PtPackets packets_;
  std::uint64_t taken_bytes_ = 0;
  std::uint64_t last_sync_offset_ = 0;
  bool sync_due_ = true;
  Loss loss_ = Loss::none;

  bool in_user_mode_ = false;
  std::uint64_t next_ip_ = 0;
  int mode_ = 64;
  int next_mode_ = 64;
  std::deque<std::uint64_t> returns_;

  std::uint64_t outcomes_ = 0;
  int outcome_count_ = 0;
  std::vector<std::uint64_t> deferred_targets_;

  std::uint64_t now_ = clock::first_tick;
  std::uint64_t cycles_written_until_ = now_;
  std::uint64_t cycles_in_packets_ = 0;
};

}  // namespace tracedec::generator
