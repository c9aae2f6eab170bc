#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/block_table.h"
#include "core/piece.h"
#include "core/recording.h"
#include "core/threads.h"
#include "tracedec/options.h"

namespace tracedec {

/// What all decoders of one run share.
struct DecodeSetup {
  const Recording& recording;
  const Threads& threads;
  BlockTable& blocks;
  Engine engine;
  bool time_events;
  /// Of the kernel's function that goes from thread to thread.
  std::optional<std::uint64_t> switch_address{};
};

/// A unit of parallel work: the sync segments that start in `[begin, end)` of a run. The window at 0 also
/// owns the bytes before the first sync point.
struct Window {
  const TraceStream* stream = nullptr;
  const TraceRun* run = nullptr;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Metering metering{};
  bool time_events = false;  ///< Even if the setup has none: a selection may begin or end here.
};

/// One for each worker. The result must not depend on which windows it decoded before.
class Decoder {
 public:
  virtual ~Decoder() = default;
  virtual void decode(const Window& window, Piece& piece) = 0;
};

/// A packet, for people and scripts to look at.
struct PacketView {
  struct Field {
    std::string_view name;
    std::string text;
    bool is_number = false;
  };

  std::uint64_t offset = 0;  ///< In the input file.
  std::uint64_t size = 0;
  Bytes bytes{};  ///< The first of them.
  std::string_view kind{};
  std::vector<Field> fields{};
  bool synced = true;  ///< False for the bytes before the first sync point.
};

/// Returns false to stop.
using PacketVisitor = std::function<bool(const PacketView&)>;

/// A kind of hardware trace.
struct Protocol {
  std::string_view name;  ///< As for `--raw`.
  std::span<const std::string_view> register_names;

  /// Whether a bare stream that begins with these bytes has a sync point of this protocol.
  std::function<bool(Bytes head)> recognises;
  std::function<std::unique_ptr<Decoder>(const DecodeSetup& setup)> make_decoder;
  /// Returns false if the visitor stopped it.
  std::function<bool(const Recording& recording, const TraceStream& stream, const TraceRun& run,
                     const PacketVisitor& visit)>
      list_packets;
  /// The errata that decoding allows for.
  std::vector<std::string_view> (*workarounds)(const TraceStream& stream);

  /// `estimated` if it gives a frequency in place of counts. Null for trace that is not of instructions.
  CycleSource (*cycle_source)(const TraceStream& stream) = nullptr;
  /// Whether a window in the middle of a run has flow of its own. If null, a run's first window has all.
  bool (*splits_runs)(const TraceStream& stream, Engine engine) = nullptr;
};

}  // namespace tracedec
