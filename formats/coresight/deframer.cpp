#include "formats/coresight/deframer.h"

#include <mutex>
#include <utility>

#include "core/zeros.h"

namespace tracedec::coresight {
namespace {

using Found = FrameReader::Found;

/// How many framed bytes lie between two checkpoints, at most.
constexpr std::size_t block_size = 8 * 1024;
using BlockBytes = std::array<std::uint8_t, block_size>;

Bytes read_block(const TraceRun& run, std::uint64_t position, std::uint64_t end, BlockBytes& into) {
  const std::size_t wanted = std::min(block_size, end - position);
  return Bytes(into).first(run.read(position, std::span(into).first(wanted)));
}

class DstreamFile final : public File {
 public:
  explicit DstreamFile(TraceRun capture) : capture_(std::move(capture)) {}

  std::uint64_t size() const override {
    return capture_.size() / stride * kept + std::min(capture_.size() % stride, kept);
  }

  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const std::size_t wanted = std::min(into.size() - done, kept - (offset + done) % kept);
      const std::size_t got = capture_.read(in_capture(offset + done), into.subspan(done, wanted));
      done += got;
      if (got < wanted) break;
    }
    return done;
  }

  std::optional<std::uint64_t> origin(std::uint64_t offset) const override {
    return capture_.input_offset(in_capture(offset));
  }

 private:
  static constexpr std::uint64_t stride = 512;
  static constexpr std::uint64_t kept = 504;

  static std::uint64_t in_capture(std::uint64_t offset) { return offset / kept * stride + offset % kept; }

  TraceRun capture_;
};

}  // namespace

struct Deframer::Frames {
  TraceRun bytes;
  Framing framing;
};

/// One source's bytes, out of the blocks of frames that hold some.
class Deframer::Source final : public File {
 public:
  struct Block {
    std::uint64_t position = 0;  ///< Among the framed bytes.
    std::uint64_t payload_end = 0;
    std::uint16_t size = 0;
    std::uint16_t payload = 0;
    std::uint8_t first_id = null_id;
  };

  Source(std::shared_ptr<const Frames> frames, std::uint8_t id) : frames_(std::move(frames)), id_(id) {}

  void add(Block block) {
    block.payload_end = size() + block.payload;
    blocks_.push_back(block);
  }

  std::uint64_t size() const override { return blocks_.empty() ? 0 : blocks_.back().payload_end; }

  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const override {
    std::size_t done = 0;
    BlockBytes payload;
    for (auto block = block_at(offset); block != blocks_.end() && done < into.size(); ++block) {
      if (extract(*block, payload) != block->payload) break;
      const std::size_t left = block->payload_end - (offset + done);
      const std::size_t count = std::min(left, into.size() - done);
      std::copy_n(&payload[block->payload - left], count, &into[done]);
      done += count;
    }
    return done;
  }

  std::optional<std::uint64_t> origin(std::uint64_t offset) const override {
    if (blocks_.empty()) return std::nullopt;
    const std::uint64_t present = std::min(offset, size() - 1);
    const Block& block = *block_at(present);
    const std::scoped_lock lock(mutex_);
    if (located_position_ != block.position) locate(block);
    const std::size_t index = block.payload - (block.payload_end - present);
    const std::uint64_t place = index < places_.size() ? places_[index] : 0;
    return frames_->bytes.input_offset(block.position + place) + (offset - present);
  }

 private:
  std::vector<Block>::const_iterator block_at(std::uint64_t offset) const {
    return std::ranges::upper_bound(blocks_, offset, {}, &Block::payload_end);
  }

  FrameReader frames_of(const Block& block, BlockBytes& bytes) const {
    return {read_block(frames_->bytes, block.position, block.position + block.size, bytes), frames_->framing};
  }

  std::size_t extract(const Block& block, BlockBytes& payload) const {
    BlockBytes bytes;
    std::size_t count = 0;
    std::uint8_t id = block.first_id;
    for (FrameReader reader = frames_of(block, bytes); reader.next() == Found::frame;) {
      if (!reader.is_all_data()) {
        reader.unpack(id, [&](std::uint8_t owner, std::uint8_t byte, std::size_t) {
          if (owner == id_) payload[count++] = byte;
        });
      } else if (id == id_) {
        reader.copy_all_data(&payload[count]);
        count += frame_size - 1;
      }
    }
    return count;
  }

  void locate(const Block& block) const {
    BlockBytes bytes;
    std::uint8_t id = block.first_id;
    places_.clear();
    for (FrameReader reader = frames_of(block, bytes); reader.next() == Found::frame;) {
      reader.unpack(id, [&](std::uint8_t owner, std::uint8_t, std::size_t index) {
        if (owner == id_) places_.push_back(static_cast<std::uint16_t>(reader.place(index)));
      });
    }
    located_position_ = block.position;
  }

  std::shared_ptr<const Frames> frames_;
  std::uint8_t id_;
  std::vector<Block> blocks_;

  // A packet listing asks for one origin after another, so the last block's are kept.
  mutable std::mutex mutex_;
  mutable std::optional<std::uint64_t> located_position_;
  mutable std::vector<std::uint16_t> places_;
};

Deframer::Deframer(TraceRun framed, Framing framing, bool is_all_trace)
    : frames_(std::make_shared<Frames>(Frames{std::move(framed), framing})), is_all_trace_(is_all_trace) {}

std::uint64_t Deframer::end_of_zeros(std::uint64_t position, std::uint64_t end) const {
  for (BlockBytes buffer;; position += block_size) {
    const Bytes bytes = read_block(frames_->bytes, position, end, buffer);
    const auto found = std::ranges::find_if(bytes, [](std::uint8_t byte) { return byte != 0; });
    if (found != bytes.end()) return position + (found - bytes.begin());
    if (bytes.size() < block_size) return end;
  }
}

/// The frame in which a zeroed stretch begins. It has lost its last byte, which holds bits of the others.
std::optional<std::size_t> Deframer::find_damage(Bytes bytes, std::uint64_t position, std::uint64_t end,
                                                 std::uint8_t id) {
  const std::size_t passed =
      std::min<std::uint64_t>(zeros_end_ - std::min(zeros_end_, position), bytes.size());
  const std::size_t zeros = passed + find_zeroed(bytes.subspan(passed));
  if (frames_->framing == Framing::port || zeros >= std::min({bytes.size(), block_size, end - position}))
    return std::nullopt;
  zeros_end_ = end_of_zeros(position + zeros, end);
  const std::size_t frame = zeros / frame_size * frame_size;
  // A formatter that stops names the null ID, and fills its frame with zeros.
  for (FrameReader reader(bytes.first(frame + frame_size), Framing::memory); reader.next() != Found::end;)
    reader.unpack(id, [](std::uint8_t, std::uint8_t, std::size_t) {});
  return is_all_trace_ || (is_source_id(id) && zeros_end_ < end) ? std::optional(frame) : std::nullopt;
}

std::uint64_t Deframer::find_full_sync(std::uint64_t position, std::uint64_t end) const {
  for (BlockBytes buffer;;) {
    const Bytes bytes = read_block(frames_->bytes, position, end, buffer);
    const auto found = std::ranges::search(bytes, full_sync);
    if (!found.empty()) return position + (found.begin() - bytes.begin());
    if (bytes.size() < block_size) return end;
    position += block_size - (full_sync.size() - 1);
  }
}

Found Deframer::index_block(std::uint64_t& position, std::uint64_t end, std::uint8_t& id,
                            FrameSequence& sequence) {
  std::array<std::uint8_t, block_size + fewest_zeroed> buffer;
  const std::size_t wanted = std::min(block_size, end - position);
  const Bytes bytes =
      Bytes(buffer).first(frames_->bytes.read(position, std::span(buffer).first(wanted + fewest_zeroed)));
  const std::uint64_t zeros_end_before = zeros_end_;
  const auto zeroed = find_damage(bytes, position, end, id);
  FrameReader reader(bytes.first(zeroed.value_or(std::min(bytes.size(), wanted))), frames_->framing);
  Source::Block block{.position = position, .first_id = id};
  std::array<std::size_t, 128> counts{};
  Found found{};
  while ((found = reader.next()) == Found::frame) {
    if (reader.is_all_data()) {
      counts[id] += frame_size - 1;
    } else {
      reader.unpack(id, [&](std::uint8_t owner, std::uint8_t, std::size_t) { ++counts[owner]; });
    }
  }

  block.size = static_cast<std::uint16_t>(reader.consumed());
  for (std::uint8_t owner = null_id + 1; is_source_id(owner); ++owner) {
    if (counts[owner] == 0) continue;
    std::shared_ptr<Source>& source = sources_[owner];
    if (!source) source = std::make_shared<Source>(frames_, owner);
    const TraceChunk first{source.get(), source->size(), 0, frames_->bytes.input_offset(position)};
    sequence.payload.try_emplace(owner, first).first->second.size += counts[owner];
    block.payload = static_cast<std::uint16_t>(counts[owner]);
    source->add(block);
  }
  position += reader.consumed();
  if (zeroed && found == Found::end) return Found::damage;
  if (zeroed) zeros_end_ = zeros_end_before;
  if (found != Found::end || reader.consumed() != 0) return found;

  // What is left is less than a frame, unless HSYNCs stretch one over a whole block.
  const bool stretched = frames_->framing == Framing::port && end - position > block_size;
  position = stretched ? position + 1 : end;
  return stretched ? Found::damage : Found::end;
}

std::vector<FrameSequence> Deframer::index(std::uint64_t begin, std::uint64_t end) {
  std::vector<FrameSequence> sequences(1);
  std::uint8_t id = null_id;
  zeros_end_ = 0;
  std::uint64_t position = frames_->framing == Framing::port ? find_full_sync(begin, end) : begin;
  while (position < end) {
    const Found found = index_block(position, end, id, sequences.back());
    if (found == Found::end) continue;
    id = null_id;
    // Breaks with no trace between them are one.
    if (!sequences.back().payload.empty()) sequences.emplace_back();
    std::optional<TraceLoss>& loss = sequences.back().loss_before;
    if (!loss && found == Found::barrier) {
      loss = {.cause = GapCause::aux_lost,
              .input_offset = frames_->bytes.input_offset(position - frame_size),
              .detail = "the trace buffer wrapped, overwriting the trace before this point"};
    } else if (!loss && frames_->framing == Framing::memory) {
      loss = {.cause = GapCause::file_damaged,
              .input_offset = frames_->bytes.input_offset(position),
              .detail = "the trace is zeroed here"};
    } else if (!loss) {
      loss = {.cause = GapCause::bad_packet,
              .input_offset = frames_->bytes.input_offset(position),
              .detail = "a frame from the trace port breaks off"};
    }
    if (found != Found::damage) continue;
    position = frames_->framing == Framing::port ? find_full_sync(position, end)
                                                 : zeros_end_ + (position - zeros_end_) % frame_size;
  }
  return sequences;
}

std::vector<std::shared_ptr<File>> Deframer::files() const {
  std::vector<std::shared_ptr<File>> files;
  files.reserve(sources_.size());
  for (const auto& [id, source] : sources_) files.push_back(source);
  return files;
}

std::shared_ptr<File> without_dstream_footers(TraceRun capture) {
  return std::make_shared<DstreamFile>(std::move(capture));
}

}  // namespace tracedec::coresight
