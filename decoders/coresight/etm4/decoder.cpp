#include "decoders/coresight/etm4/decoder.h"

#include <fmt/core.h>

#include "core/zeros.h"
#include "decoders/coresight/etm4/follower.h"
#include "decoders/coresight/etm4/speculation.h"
#include "decoders/coresight/etm4/windows.h"
#include "decoders/coresight/opencsd/engine.h"
#include "decoders/verify.h"

namespace tracedec::etm4 {
namespace {

/// Decodes the bytes from a sync point on.
class FastEngine {
 public:
  FastEngine(const Config& config, GraphCache& graphs, BlockTable& table, FlowBuilder& flow, Bytes bytes,
             std::uint64_t position)
      : config_(config),
        flow_(flow),
        bytes_(bytes),
        position_(position),
        reader_(bytes, config),
        follower_(config, graphs, table, flow),
        speculation_(config, [this](const Packet& element, std::uint64_t at) {
          flow_.set_position(at);
          follower_.apply(element);
        }) {}

  /// The first `overheard` bytes are the window's before. Returns how many of the others lay in gaps.
  std::uint64_t run(std::size_t overheard, bool may_end_in_zeros) {
    while (reader_.at < bytes_.data() + overheard) {
      const Packet element = reader_.next_element();
      if (element.kind == Kind::incomplete) return 0;
      if (element.kind == Kind::bad) skip_to_sync();
      follower_.overhear(element);
    }
    do {
      // Zeros could complete the packet in which they begin.
      reader_.end = reader_.at + find_zeroed({reader_.at, bytes_.data() + bytes_.size()});
      while (reader_.at < reader_.end && step()) {
      }
    } while (pass_zeros(may_end_in_zeros));
    speculation_.discard();
    return skipped_;
  }

  std::uint64_t ip() const { return follower_.ip(); }

 private:
  bool step() {
    const std::uint8_t* start = reader_.at;
    const std::uint64_t position = position_ + (start - bytes_.data());
    const bool speculates = config_.speculation_depth > 0;
    flow_.set_position(position);
    if (!speculates && *start >= first_atom_header) {
      follower_.take_atoms(reader_, position);
      if (reader_.at != start) return true;
    }

    const Packet element = reader_.next_element();
    if (element.kind == Kind::incomplete) {
      skipped_ += reader_.end - start;
      return false;
    }
    const bool was_lost = follower_.is_lost() && element.kind != Kind::sync;
    if (element.kind == Kind::bad) {
      give_up(position, fmt::format("no packet starts with {:02x} {:02x}", start[0], start[1]));
    } else if (!speculates) {
      follower_.apply(element);
    } else if (!speculation_.add(element, position)) {
      give_up(position, "a packet resolves more speculation than there is");
    }
    if ((was_lost || element.kind == Kind::bad) && follower_.is_lost()) skipped_ += reader_.at - start;
    return true;
  }

  /// Whether there were any.
  bool pass_zeros(bool may_end_in_zeros) {
    const Bytes rest = bytes_.subspan(reader_.end - bytes_.data());
    if (rest.empty()) return false;
    reader_.at = rest.data();
    reader_.end = rest.data() + rest.size();
    if (may_end_in_zeros && is_all_zeros(rest)) {
      reader_.at = reader_.end;
    } else {
      give_up(position_ + (rest.data() - bytes_.data()), "the trace is zeroed here", GapCause::file_damaged);
    }
    skipped_ += reader_.at - rest.data();
    return true;
  }

  void give_up(std::uint64_t position, std::string detail, GapCause cause = GapCause::bad_packet) {
    speculation_.discard();
    flow_.set_position(position);
    follower_.lose_sync(cause, std::move(detail));
    skip_to_sync();
  }

  void skip_to_sync() {
    if (reader_.at != reader_.end) reader_.at += 1 + find_sync({reader_.at + 1, reader_.end});
  }

  const Config& config_;
  FlowBuilder& flow_;
  Bytes bytes_;
  std::uint64_t position_;
  PacketReader reader_;
  Follower follower_;
  Speculation speculation_;
  std::uint64_t skipped_ = 0;
};

class Etm4Decoder final : public Decoder {
 public:
  explicit Etm4Decoder(const DecodeSetup& setup) : setup_(setup), graphs_(setup.blocks) {}

  void decode(const Window& window, Piece& piece) override {
    if (setup_.engine == Engine::reference) return reference().decode(window, piece);
    const Config config(*window.stream);
    const bool in_one_go = !splits_runs(*window.stream, setup_.engine);
    if (in_one_go && window.begin != 0) return;
    decode_fast(window, in_one_go ? window.run->size() : window.end, config, piece);
    if (setup_.engine != Engine::verify) return;
    Piece theirs;
    reference().decode(window, theirs);
    piece.verification = compare_engines(setup_.blocks, piece, theirs, window.run->input_offset(0));
  }

 private:
  Decoder& reference() {
    if (!reference_) reference_ = opencsd::make_decoder(setup_);
    return *reference_;
  }

  void decode_fast(const Window& window, std::uint64_t end, const Config& config, Piece& piece) {
    const TraceRun& run = *window.run;
    FlowBuilder flow(setup_, window, piece);
    if (!config.unsupported.empty()) {
      piece.skipped_bytes += run.size();
      return flow.lone_gap(0, GapCause::unsupported,
                           fmt::format("the trace unit was set up for {}", config.unsupported));
    }
    std::optional<Handover> start;
    if (window.begin == 0) {
      // No decoder ran before this one, so it has all from the first sync point on, wherever that lies.
      const auto sync = next_sync(run, 0, run.size(), bytes_);
      const Bytes unsynced = bytes_.load(run, 0, sync.value_or(run.size()));
      flow.pass_over_unsynced(unsynced, "A-Sync", config.is_ete ? ignore_header : 0);
      if (sync) start = {*sync, *sync};
    } else {
      start = find_handover(run, window.begin, end, config, bytes_);
    }
    if (!start) return;
    const auto next = find_handover(run, end, run.size(), config, bytes_);
    const std::uint64_t size = (next ? next->flow : run.size()) - start->sync;
    const Bytes bytes = bytes_.load(run, start->sync, size);

    graphs_.trim();
    flow.begin(start->sync, std::nullopt);
    FastEngine engine(config, graphs_, setup_.blocks, flow, bytes, start->sync);
    const std::uint64_t overheard = std::min<std::uint64_t>(start->flow - start->sync, bytes.size());
    const std::uint64_t skipped = engine.run(overheard, may_end_in_zeros(setup_.recording, run));
    flow.end(engine.ip());
    piece.fast_bytes += bytes.size() - overheard - skipped;
    piece.skipped_bytes += skipped + size - std::max<std::uint64_t>(bytes.size(), start->flow - start->sync);
    if (bytes.size() < size)
      flow.lone_gap(start->sync + bytes.size(), GapCause::file_truncated,
                    "the file shrank while it was read");
  }

  const DecodeSetup& setup_;
  GraphCache graphs_;
  LoadedBytes bytes_;
  std::unique_ptr<Decoder> reference_;
};

}  // namespace

CycleSource cycle_source(const TraceStream& stream) {
  const Config config(stream);
  if (config.counts_cycles) return CycleSource::counted;
  // A bare stream's registers are a guess, but its first Trace Info tells.
  constexpr std::uint64_t enough = 256;
  LoadedBytes scratch;
  for (const TraceRun& run : stream.runs) {
    const auto sync = next_sync(run, 0, run.size(), scratch);
    if (!sync) continue;
    PacketReader reader(scratch.load(run, *sync + sync_size, enough), config);
    const Packet first = reader.next();
    if (first.kind == Kind::trace_info && first.value != 0) return CycleSource::counted;
    break;
  }
  return config.cycles_per_ns > 0 ? CycleSource::estimated : CycleSource::none;
}

// What is uncommitted at a sync point is resolved after it, and the reference takes only whole runs.
bool splits_runs(const TraceStream& stream, Engine engine) {
  const Config config(stream);
  return engine == Engine::automatic && config.speculation_depth == 0 && config.unsupported.empty();
}

std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup) {
  return std::make_unique<Etm4Decoder>(setup);
}

}  // namespace tracedec::etm4
