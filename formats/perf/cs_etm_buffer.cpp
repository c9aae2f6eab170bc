#include "formats/perf/cs_etm_buffer.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "formats/coresight/deframer.h"
#include "formats/coresight/streams.h"
#include "formats/perf/joined_file.h"
#include "formats/perf/overlap.h"

namespace tracedec::perf {
namespace {

/// [begin, end) of a buffer, which lies at `position` among the bytes that the file has of it.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t position = 0;
};

struct SavedBytes {
  TraceRun bytes{};
  std::vector<Extent> extents{};  ///< Ascending, and apart.
  std::vector<Extent> strays{};   ///< Copies whose offsets go back, so that no AUX record can be matched.
};

SavedBytes join_copies(const std::vector<AuxCopy>& copies, const File* file) {
  SavedBytes saved;
  for (auto copy = copies.begin(); copy != copies.end(); ++copy) {
    Extent extent{copy->begin, copy->begin + copy->present, saved.bytes.size()};
    const auto next = std::next(copy);
    if (next != copies.end() && next->begin > extent.begin) extent.end = std::min(extent.end, next->begin);
    if (extent.end == extent.begin) continue;
    saved.bytes.append({file, copy->payload_offset, extent.end - extent.begin, copy->payload_offset});

    Extent* last = saved.extents.empty() ? nullptr : &saved.extents.back();
    if (last != nullptr && extent.begin < last->end) {
      saved.strays.push_back(extent);
    } else if (last != nullptr && extent.begin == last->end &&
               extent.position == last->position + (last->end - last->begin)) {
      last->end = extent.end;
    } else {
      saved.extents.push_back(extent);
    }
  }
  return saved;
}

class BufferSplitter {
 public:
  BufferSplitter(const AuxBuffer& buffer, std::int32_t pid, const CutRules& rules, const CsEtmRules& cs_etm)
      : buffer_(buffer),
        pid_(pid),
        rules_(rules),
        cs_etm_(cs_etm),
        saved_(join_copies(buffer.copies, rules.file)),
        joined_(std::make_shared<JoinedFile>(saved_.bytes)),
        deframer_(saved_.bytes, coresight::Framing::memory, !rules.ring),
        break_offset_(buffer.copies.front().payload_offset) {}

  void add_streams(Recording& recording) && {
    std::uint64_t position = saved_.extents.empty() ? 0 : saved_.extents.front().begin;
    for (const AuxFill& fill : buffer_.fills) {
      if (fill.begin > position) add_unannounced(position, fill.begin, &fill);
      if (fill.damage != nullptr) {
        lose(*fill.damage);
      } else {
        add_fill(fill, std::clamp(position, fill.begin, fill.end));
      }
      position = std::max(position, fill.end);
    }
    if (!saved_.extents.empty()) add_unannounced(position, saved_.extents.back().end, nullptr);
    for (const Extent& stray : saved_.strays) {
      const AuxFill fill = stand_in(stray.begin, stray.end, nullptr);
      if (rules_.ring) note_overwritten(fill);
      if (!rules_.ring) lose(fill, "the next trace in the file does not continue this one");
      add_bytes(fill, stray.position, stray.end - stray.begin, false);
    }
    if (streams_.empty()) add_run(cs_etm_.units.of_cpu(buffer_.cpu), std::nullopt, {}, {});

    std::uint64_t& padding = streams_.begin()->second.padding;
    for (const AuxCopy& copy : buffer_.copies) padding += copy.present;
    for (const auto& [writer, stream] : streams_) padding -= stream.size();
    for (auto& [writer, stream] : streams_) recording.streams.push_back(std::move(stream));
    recording.files.push_back(joined_);
    for (const auto& file : deframer_.files()) recording.files.push_back(file);
  }

 private:
  /// For bytes that no AUX record announces: the kernel may drop records, and perf may stop before the last.
  AuxFill stand_in(std::uint64_t begin, std::uint64_t end, const AuxFill* next) const {
    const AuxFill* like = next != nullptr || buffer_.fills.empty() ? next : &buffer_.fills.back();
    return {.begin = begin,
            .end = end,
            .record_offset = next != nullptr ? next->record_offset : buffer_.copies.back().record_offset,
            .time_ns = next != nullptr ? next->time_ns : std::nullopt,
            .unframed = like != nullptr && like->unframed};
  }

  void add_unannounced(std::uint64_t begin, std::uint64_t end, const AuxFill* next) {
    if (end >= begin + aux_alignment) add_fill(stand_in(begin, end, next), begin);
  }

  bool is_barrier(std::uint64_t position) const {
    std::array<std::uint8_t, coresight::frame_size> frame{};
    saved_.bytes.read(position, frame);
    return coresight::FrameReader(frame, coresight::Framing::memory).next() ==
           coresight::FrameReader::Found::barrier;
  }

  /// The bytes before `begin` were part of an earlier record too.
  void add_fill(const AuxFill& fill, std::uint64_t begin) {
    auto extent = std::ranges::upper_bound(saved_.extents, begin, {}, &Extent::end);
    const auto overlaps = [&] {
      return begin < fill.end && extent != saved_.extents.end() && extent->begin < fill.end;
    };
    // A driver whose ring has overwritten its oldest trace starts the rest with a barrier. Without one, the
    // sink has stopped because it was full, as a TRBE does.
    const bool has_start = overlaps() && extent->begin <= begin;
    const std::uint64_t start = has_start ? extent->position + (begin - extent->begin) : 0;
    const bool wrapped = fill.truncated && !fill.unframed && (!has_start || is_barrier(start));
    if (wrapped) {
      if (has_start) break_offset_ = saved_.bytes.input_offset(start);
      lose(fill, "the trace buffer wrapped, overwriting the trace before this point");
    }
    bool just_lost = wrapped;
    constexpr const char* absent = "trace that the buffer received is not in the file";
    for (; overlaps(); ++extent) {
      if (extent->begin > begin && !rules_.ring && !std::exchange(just_lost, true)) lose(fill, absent);
      if (rules_.ring && std::exchange(last_extent_, &*extent) != &*extent && !just_lost)
        note_overwritten(fill);
      begin = std::max(begin, extent->begin);
      const std::uint64_t end = std::min(fill.end, extent->end);
      // Frames count from the start of the record.
      if (!fill.unframed) begin = std::min(end, begin + (fill.begin - begin) % coresight::frame_size);
      add_bytes(fill, extent->position + (begin - extent->begin), end - begin, just_lost);
      just_lost = false;
      begin = end;
    }

    if (fill.truncated && !wrapped) {
      lose(fill, "the trace buffer was full");
    } else if (rules_.ring || just_lost) {
      return;
    } else if (fill.partial) {
      lose(fill, "the kernel flagged the trace before this point as having holes");
    } else if (fill.collision) {
      lose(fill, "the trace buffer paused to wrap around, so trace may be missing");
    } else if (begin < fill.end && !(rules_.file_truncated && extent == saved_.extents.end())) {
      lose(fill, absent);
    }
  }

  void add_bytes(const AuxFill& fill, std::uint64_t position, std::uint64_t size, bool just_lost) {
    if (size == 0) return;
    const std::int32_t cpu = buffer_.cpu != unknown_id ? buffer_.cpu : fill.cpu;
    if (fill.unframed) {
      add_run(cs_etm_.units.of_cpu(cpu), std::nullopt, fill, {joined_.get(), position, size});
    } else {
      for (const coresight::FrameSequence& sequence : deframer_.index(position, position + size)) {
        if (sequence.loss_before && sequence.loss_before->cause == GapCause::file_damaged) {
          lose(*sequence.loss_before);
        } else if (sequence.loss_before && !rules_.ring && !just_lost) {
          break_offset_ = sequence.loss_before->input_offset;
          lose(fill, sequence.loss_before->detail);
        }
        just_lost = false;
        for (const auto& [id, chunk] : sequence.payload)
          add_run(cs_etm_.units.with_id(id, cpu), id, fill, chunk);
      }
    }
    break_offset_ = saved_.bytes.input_offset(position + size - 1) + 1;
  }

  TraceStream& stream_of(const TraceStream* unit, std::optional<std::uint8_t> trace_id) {
    if (unit != nullptr && !trace_id) trace_id = unit->trace_id;
    const auto [place, is_new] = streams_.try_emplace({unit != nullptr ? unit->cpu : unknown_id, trace_id});
    TraceStream& stream = place->second;
    if (!is_new) return stream;

    stream = unit != nullptr ? *unit : coresight::unknown_source(trace_id);
    stream.trace_id = trace_id;
    for (const char* name : {"TRCTRACEIDR", "ETMTRACEIDR"}) {
      if (stream.registers.contains(name)) stream.registers[name] = trace_id.value_or(0);
    }
    stream.name = buffer_.cpu != unknown_id ? fmt::format("buffer of cpu {}", buffer_.cpu)
                                            : fmt::format("buffer of thread {}", buffer_.tid);
    return stream;
  }

  void add_run(const TraceStream* unit, std::optional<std::uint8_t> trace_id, const AuxFill& fill,
               TraceChunk chunk) {
    TraceStream& stream = stream_of(unit, trace_id);
    TraceRun run;
    // Sources that share a sink run on from one record into the next, and lose what precedes a sync point.
    run.starts_anywhere = rules_.ring || stream.runs.empty() || !stream.runs.back().losses_after.empty();
    if (buffer_.tid != unknown_id) {
      run.pid = pid_;
      run.tid = buffer_.tid;
    } else if (!stream.registers.contains("tid_in") && stream.cpu == buffer_.cpu) {
      run.pid = fill.pid;
      run.tid = fill.tid;
    }
    if (!first_losses_.empty()) stream.runs.emplace_back(run).losses_after = std::exchange(first_losses_, {});
    chunk.moment =
        cs_etm_.timed ? fill.time_ns.value_or(std::numeric_limits<Moment>::max()) : fill.record_offset;
    run.append(chunk);
    stream.runs.push_back(std::move(run));
    // A CPU's buffer may hold the trace of others that share its sink; its losses are shown as its own.
    if (latest_ == nullptr || buffer_.cpu == unknown_id || latest_->cpu != buffer_.cpu) latest_ = &stream;
  }

  void lose(const AuxFill& fill, std::string detail) {
    TraceLoss loss = fill.loss(break_offset_);
    loss.detail = std::move(detail);
    lose(std::move(loss));
  }

  void lose(TraceLoss loss) {
    (latest_ != nullptr ? latest_->runs.back().losses_after : first_losses_).push_back(std::move(loss));
  }

  void note_overwritten(const AuxFill& fill) {
    if (latest_ != nullptr)
      latest_->runs.back().losses_after.push_back(overwritten_at(break_offset_, fill.tid));
  }

  const AuxBuffer& buffer_;
  std::int32_t pid_;
  const CutRules& rules_;
  const CsEtmRules& cs_etm_;
  SavedBytes saved_;
  std::shared_ptr<File> joined_;
  coresight::Deframer deframer_;

  std::map<std::pair<std::int32_t, std::optional<std::uint8_t>>, TraceStream> streams_;  // By cpu and ID.
  TraceStream* latest_ = nullptr;
  const Extent* last_extent_ = nullptr;
  std::vector<TraceLoss> first_losses_;  ///< Those before the first run.
  std::uint64_t break_offset_;           ///< In the file, where a loss would lie now.
};

}  // namespace

void add_cs_etm_streams(const AuxBuffer& buffer, std::int32_t pid, const CutRules& rules,
                        const CsEtmRules& cs_etm, Recording& recording) {
  BufferSplitter(buffer, pid, rules, cs_etm).add_streams(recording);
}

}  // namespace tracedec::perf
