#include "decoders/custom.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoders/block_graph.h"
#include "decoders/flow_builder.h"

namespace tracedec::custom {
namespace {

/// Finds a run's sync points. Without a pattern, the only one is its start.
class SyncFinder {
 public:
  SyncFinder(const TraceRun& run, Bytes pattern) : run_(run), pattern_(pattern) {}

  /// The first in `[from, limit)`, or else `limit`.
  std::uint64_t find(std::uint64_t from, std::uint64_t limit) {
    constexpr std::size_t step = 4096;
    if (pattern_.empty()) return from == 0 ? 0 : limit;
    for (; from < limit; from += step) {
      buffer_.resize(step + pattern_.size() - 1);
      buffer_.resize(run_.read(from, buffer_));
      const auto found = std::ranges::search(buffer_, pattern_);
      if (!found.empty()) return std::min(from + (found.begin() - buffer_.begin()), limit);
    }
    return limit;
  }

  std::uint64_t end_of_segment(std::uint64_t start) {
    return find(start + std::max<std::size_t>(pattern_.size(), 1), run_.size());
  }

 private:
  const TraceRun& run_;
  Bytes pattern_;
  std::vector<std::uint8_t> buffer_;
};

/// Takes one segment's flow.
class SegmentFlow final : public FlowSink {
 public:
  SegmentFlow(FlowBuilder& flow, GraphCache& graphs, BlockTable& table, std::uint64_t start, std::size_t size)
      : flow_(flow), graphs_(graphs), table_(table), start_(start), size_(size) {
    flow_.begin(start, std::nullopt);
  }

  const Block* block_at(std::uint64_t address, Isa isa) override {
    next_ip_ = address_ = address;
    block_ = graphs_.graph(flow_.space(), isa).block_at(address);
    if (!block_) flow_.code_gap(address);
    return block_ ? &table_[*block_] : nullptr;
  }

  void ran(std::size_t instructions) override {
    if (!block_ || instructions == 0) return;
    const BlockId id = table_.prefix(*block_, std::min(instructions, table_[*block_].lengths.size()));
    flow_.add(id);
    next_ip_ = table_[id].branch == Branch::none ? address_ + table_[id].size : no_address;
  }

  void event(EventKind kind, std::uint64_t ip, std::uint64_t value) override {
    if (kind != EventKind::time && kind != EventKind::gap) flow_.event(kind, ip, value);
  }

  void gap(GapCause cause, std::size_t position, std::string_view detail) override {
    flow_.set_position(start_ + std::min(position, size_));
    flow_.gap(cause, std::exchange(next_ip_, no_address), std::string(detail));
  }

  void end() { flow_.end(next_ip_); }

 private:
  FlowBuilder& flow_;
  GraphCache& graphs_;
  BlockTable& table_;
  std::uint64_t start_;
  std::size_t size_;
  std::optional<BlockId> block_;
  std::uint64_t address_ = 0;
  std::uint64_t next_ip_ = no_address;
};

class SegmentDecoder final : public Decoder {
 public:
  SegmentDecoder(const CustomDecoder& given, const DecodeSetup& setup)
      : given_(given), setup_(setup), graphs_(setup.blocks) {}

  void decode(const Window& window, Piece& piece) override {
    graphs_.trim();
    const TraceRun& run = *window.run;
    FlowBuilder flow(setup_, window, piece);
    SyncFinder syncs(run, given_.sync_pattern);
    std::uint64_t start = syncs.find(window.begin, window.begin == 0 ? run.size() : window.end);
    if (window.begin == 0) piece.skipped_bytes += start;
    if (window.begin == 0 && start == run.size())
      flow.lone_gap(0, GapCause::bad_packet, "trace with no sync point in it");
    while (start < window.end) {
      const std::uint64_t size = syncs.end_of_segment(start) - start;
      const std::uint64_t skipped = decode_segment(run, start, size, flow);
      piece.skipped_bytes += skipped;
      piece.fast_bytes += size - skipped;
      start += size;
    }
  }

 private:
  /// Returns how many bytes were not decoded.
  std::uint64_t decode_segment(const TraceRun& run, std::uint64_t start, std::size_t size,
                               FlowBuilder& flow) {
    segment_.resize(size);
    segment_.resize(run.read(start, segment_));
    SegmentFlow sink(flow, graphs_, setup_.blocks, start, size);
    std::size_t skipped = size;
    try {
      skipped = size - segment_.size() + std::min(given_.decode(segment_, sink), segment_.size());
    } catch (const std::exception& failure) {
      sink.gap(GapCause::bad_packet, 0,
               fmt::format("the decoder of {} failed: {}", given_.name, failure.what()));
    }
    if (segment_.size() < size)
      sink.gap(GapCause::file_truncated, segment_.size(), "the file shrank while it was read");
    sink.end();
    return skipped;
  }

  const CustomDecoder& given_;
  const DecodeSetup& setup_;
  GraphCache graphs_;
  std::vector<std::uint8_t> segment_;
};

/// Its packets are the decoder's secret.
bool list_segments(const CustomDecoder& decoder, const TraceRun& run, const PacketVisitor& visit) {
  SyncFinder syncs(run, decoder.sync_pattern);
  std::array<std::uint8_t, 16> head{};
  const auto show = [&](std::uint64_t start, std::uint64_t end, bool synced) {
    const std::size_t shown = std::min(run.read(start, head), end - start);
    return visit({.offset = run.input_offset(start),
                  .size = end - start,
                  .bytes = {head.data(), shown},
                  .kind = synced ? "segment" : "unsynced",
                  .synced = synced});
  };
  std::uint64_t start = syncs.find(0, run.size());
  if (start > 0 && !show(0, start, false)) return false;
  while (start < run.size()) {
    const std::uint64_t end = syncs.end_of_segment(start);
    if (!show(std::exchange(start, end), end, true)) return false;
  }
  return true;
}

}  // namespace

Protocol protocol(const CustomDecoder& decoder) {
  Protocol protocol{
      .name = decoder.name,
      .recognises =
          [&decoder](Bytes head) { return !std::ranges::search(head, decoder.sync_pattern).empty(); },
      .make_decoder =
          [&decoder](const DecodeSetup& setup) { return std::make_unique<SegmentDecoder>(decoder, setup); },
      .list_packets = [&decoder](const Recording&, const TraceStream&, const TraceRun& run,
                                 const PacketVisitor& visit) { return list_segments(decoder, run, visit); },
      .workarounds = [](const TraceStream&) { return std::vector<std::string_view>(); }};
  if (!decoder.sync_pattern.empty()) protocol.splits_runs = [](const TraceStream&, Engine) { return true; };
  return protocol;
}

}  // namespace tracedec::custom
