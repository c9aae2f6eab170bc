#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tracedec/gap.h"

namespace tracedec {

/// Small and dense, so a stage can keep what it knows of blocks in an array. Ids differ from run to run:
/// never show them or sort by them.
using BlockId = std::uint32_t;
using ImageId = std::uint32_t;

inline constexpr std::uint64_t no_address = ~std::uint64_t{0};

enum class Isa : std::uint8_t { x86_64, x86_32, x86_16, a64, a32, t32 };

/// In A32 and T32, any branch may have a condition and fall through.
enum class Branch : std::uint8_t {
  none,
  conditional,
  jump,
  call,
  ret,
  far_call,  ///< On x86, system calls and software interrupts too.
  far_return,
  far_jump,
};

/// Instructions that run one after the other, from an entry point up to and including the first branch.
/// Blocks may overlap: one that an interrupt cuts short is another block, with `Branch::none`. So is one that
/// ends at an Arm barrier or wait.
struct Block {
  std::uint64_t offset = 0;  ///< In the image's file.
  ImageId image = 0;
  std::uint32_t size = 0;                 ///< In bytes.
  std::span<const std::uint8_t> lengths;  ///< Of each instruction.
  std::int64_t displacement = 0;          ///< From the end of the block to a direct branch's target.
  Isa isa{};
  Branch branch{};
  bool direct = false;
  bool changes_isa = false;  ///< The direct branch leads from A32 to T32 or back.
};

/// Later releases may add kinds; pass over those you do not know.
enum class EventKind : std::uint8_t {
  time,       ///< What follows ran at or after `value` nanoseconds.
  trace_on,   ///< Tracing starts, at `ip`.
  trace_off,  ///< Tracing stops or is filtered out, before `ip`. This is no gap.
  interrupt,  ///< Before the instruction at `ip` completed, control passed to the address in `value`.
  transaction_begin,
  transaction_commit,
  transaction_abort,  ///< An `interrupt` follows.
  ptwrite,            ///< The instruction at `ip` wrote `value`.
  unwalked,           ///< Within a gap, the trace shows a branch from `ip` or one to `value`.
  gap,                ///< `value` is an index into `Batch::gaps`; flow had reached `ip`.
  /// Software wrote `value` to the trace. `ip` is no address but the channel: for STM, master * 65536 +
  /// channel.
  instrumentation,
  // Power events. The flow had reached `ip`.
  frequency,       ///< The core now runs at `value` times the bus clock.
  sleep_request,   ///< MWAIT, with the hints in `value`.
  sleep,           ///< `value` is the C-state times 16 plus the sub-state, both in MWAIT's encoding.
  execution_stop,  ///< The core's clock stops.
  wake,            ///< `value` is the last C-state times 16 plus the deepest.
};

/// Something that happened between two blocks. An address that the trace does not give is `no_address`.
struct Event {
  EventKind kind{};
  std::uint32_t position = 0;  ///< How many of the batch's blocks came before it.
  std::uint64_t ip = no_address;
  std::uint64_t value = 0;
};

/// A line of source, in a real function or in one that was inlined.
struct SourceLine {
  std::string_view function{};  ///< Whole and demangled; `image+0xSTART` or `[unknown]` without a symbol.
  std::string_view file{};      ///< Empty if unknown.
  std::uint32_t line = 0;       ///< 0 if unknown.
};

class AddressSpace;
class BlockNames;
class BlockTable;

/// A stretch of one thread's flow on one CPU. Valid only during the call that delivers it; blocks and
/// names stay valid as long as the session.
struct Batch {
  std::span<const BlockId> blocks{};  ///< In the order in which they ran.
  std::span<const Event> events{};    ///< In order.
  std::span<const Gap> gaps{};
  /// For each of `blocks`, its share of the cycles, and of the nanoseconds. Each is empty unless a stage
  /// needs it and the trace has it.
  std::span<const std::uint64_t> cycles{};
  std::span<const std::uint64_t> durations{};
  std::uint64_t next_ip = no_address;  ///< Where the last block led, unless an event follows it.

  std::optional<std::uint64_t> time_ns{};  ///< At the start.
  std::optional<std::int32_t> cpu{};
  std::optional<std::int32_t> pid{};
  std::optional<std::int32_t> tid{};
  std::string_view comm{};
  /// Numbers the threads of a run, from 0. Where the recording names none, each trace source counts as one.
  std::uint32_t thread = 0;

  /// Opaque. A block has the same address in all batches with the same `space`.
  const AddressSpace* space = nullptr;
  const BlockTable* table = nullptr;
  BlockNames* names = nullptr;

  TRACEDEC_API const Block& block(BlockId id) const;
  TRACEDEC_API std::uint64_t address(BlockId id) const;
  /// The path of the block's image, as recorded.
  TRACEDEC_API std::string_view image_path(BlockId id) const;
  /// The real function in which the block begins. Its name is looked up once for each block.
  TRACEDEC_API std::string_view function(BlockId id) const;
  /// Of one of the block's instructions, counted from 0: innermost first, ending at the real function.
  TRACEDEC_API std::vector<SourceLine> source(BlockId id, std::size_t instruction) const;
};

}  // namespace tracedec
