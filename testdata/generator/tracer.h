#pragma once

#include <cstdint>
#include <memory>

#include "generator/generate.h"
#include "generator/perf_file.h"
#include "generator/step.h"
#include "generator/truth.h"

namespace tracedec::generator {

/// A trace unit, its AUX buffer and its driver, as a `Machine` uses them.
class Tracer {
 public:
  virtual ~Tracer() = default;

  virtual void enter(std::uint64_t ip) = 0;
  virtual void execute(const Step& step) = 0;
  virtual void interrupt() = 0;
  virtual bool in_user_mode() const = 0;
  virtual void elapse(std::uint64_t cycles) = 0;
  virtual std::uint64_t now() const = 0;

  /// In the kernel: tracing comes on at that tick, for a thread with code of that width.
  virtual void switch_in(const Origin& thread, int bits, std::uint64_t tick, bool with_sync) = 0;
  /// In the kernel, which has just mapped code.
  virtual void mapped() = 0;

  virtual void begin_loss(LossKind kind, const Origin& origin) = 0;
  virtual void end_loss() = 0;

  /// Whether the next two, and the loss of AUX data, need the CPU to be in the kernel.
  virtual bool stops_to_be_read() const = 0;
  /// Writes an AUX record for all new bytes.
  virtual void announce(const Origin& origin) = 0;
  /// Moves the bytes to the file: with `all`, even where the plan would split a packet.
  virtual void drain(const Origin& origin, bool all) = 0;

  virtual std::size_t unread() const = 0;
  virtual std::uint64_t drained_bytes() const = 0;
  virtual std::uint64_t aux_records() const = 0;
  virtual std::uint64_t cycles_in_packets() const = 0;
};

std::unique_ptr<Tracer> pt_tracer(PerfFile& file, const Plan& plan);
std::unique_ptr<Tracer> etm_tracer(PerfFile& file, const EtmOptions& options, const EtmStorage& storage);

}  // namespace tracedec::generator
