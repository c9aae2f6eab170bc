#include "stages/flow_filter.h"

#include <algorithm>
#include <utility>

namespace tracedec {
namespace {

class FlowFilter final : public CallStage {
 public:
  FlowFilter(BlockTable& table, Symbols& symbols, FrameFilter& filter, Stage& next)
      : table_(table), frames_(table, symbols, filter.detail()), filter_(filter), next_(next) {}

  Needs needs() const override { return {.time = next_.needs_time(), .cycles = next_.needs_cycles()}; }

  void run(const ThreadView& thread, std::size_t first, std::size_t end) override {
    const auto admits = [&](const BlockPart& part) {
      return filter_.admits(filter_.level(thread, *part.location->scope));
    };
    for (std::size_t i = first; i < end; ++i) {
      const BlockId id = thread.batch.blocks[i];
      const auto parts = frames_.parts(id);
      for (auto part = parts.begin(); part != parts.end();) {
        const auto outside = std::find_if_not(part, parts.end(), admits);
        if (outside != part) add(thread, i, *part, outside[-1].end);
        is_inside_[thread.index] = outside == parts.end() ? 1 : 0;
        if (outside == parts.end()) break;
        if (source_ != nullptr) send(thread.batch.address(id) + outside->offset);
        part = outside + 1;
      }
    }
  }

  void enter(const ThreadView& thread, Entry /*entry*/) override { filter_.enter(thread); }
  void leave(const ThreadView& thread, Exit /*exit*/) override { filter_.leave(thread); }

  void event(const ThreadView& thread, const Event& event) override {
    if (event.kind != EventKind::gap && is_inside_[thread.index] == 0) return;
    keep_time(thread.batch);
    events_.push_back({event.kind, position(), event.ip, event.value});
  }

  bool end_batch() override {
    if (source_ != nullptr) send(source_->next_ip);
    return is_open_;
  }

  void finish() override { next_.finish(); }

 private:
  std::uint32_t position() const { return static_cast<std::uint32_t>(blocks_.size()); }

  void keep_time(const Batch& batch) {
    if (source_ == nullptr) {
      source_ = &batch;
      start_ns_ = time_ns_ = batch.time_ns;
    } else if (std::exchange(time_ns_, batch.time_ns) != batch.time_ns) {
      events_.push_back({EventKind::time, position(), no_address, *time_ns_});
    }
  }

  /// Adds a block's instructions from the start of `part` up to `end`.
  void add(const ThreadView& thread, std::size_t index, const BlockPart& part, std::size_t end) {
    const Batch& batch = thread.batch;
    keep_time(batch);
    const BlockId id = batch.blocks[index];
    const Block& block = table_[id];
    const BlockId rest =
        part.first == 0 ? id : *table_.block_at(block.image, block.offset + part.offset, block.isa);
    blocks_.push_back(table_.prefix(rest, end - part.first));
    if (batch.cycles.empty()) return;
    const std::uint64_t cycles = batch.cycles[index];
    const std::size_t size = block.lengths.size();
    cycles_.push_back(share_of(cycles, end, size) - share_of(cycles, part.first, size));
  }

  void send(std::uint64_t next_ip) {
    Batch batch = *std::exchange(source_, nullptr);
    batch.blocks = blocks_;
    batch.events = events_;
    batch.cycles = cycles_;
    batch.durations = {};
    batch.next_ip = next_ip;
    batch.time_ns = start_ns_;
    is_open_ = is_open_ && next_.consume(batch);
    blocks_.clear();
    events_.clear();
    cycles_.clear();
  }

  BlockTable& table_;
  InlineFrames frames_;
  FrameFilter& filter_;
  Stage& next_;
  bool is_open_ = true;
  ById<std::uint8_t> is_inside_;  // By thread: whether its last instruction was.

  // The batch in the making.
  const Batch* source_ = nullptr;
  std::optional<std::uint64_t> start_ns_;
  std::optional<std::uint64_t> time_ns_;
  std::vector<BlockId> blocks_;
  std::vector<Event> events_;
  std::vector<std::uint64_t> cycles_;
};

}  // namespace

std::unique_ptr<CallStage> make_flow_filter(BlockTable& table, Symbols& symbols, FrameFilter& filter,
                                            Stage& next) {
  return std::make_unique<FlowFilter>(table, symbols, filter, next);
}

}  // namespace tracedec
