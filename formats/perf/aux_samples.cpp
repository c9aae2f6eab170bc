#include "formats/perf/aux_samples.h"

#include <limits>

#include "formats/perf/overlap.h"

namespace tracedec::perf {

std::optional<Error> AuxSamples::add(const Record& record, const Sample& sample) {
  TraceChunk chunk{.size = sample.aux.size(), .input_offset = record.offset, .moment = record.offset};
  if (record.packed) {
    if (!spool_) {
      auto created = create_spool();
      if (!created) return created.error();
      spool_ = *created;
    }
    chunk.file = spool_.get();
    chunk.offset = spool_->size();
    if (auto error = spool_->append(sample.aux)) return error;
  } else {
    chunk.file = &file_;
    chunk.offset = record.offset + RecordHeader::length + (sample.aux.data() - record.body.data());
    chunk.input_offset = chunk.offset;
  }

  const Origin& origin = sample.origin;
  std::int32_t cpu = origin.cpu;
  if (cpu == unknown_id) cpu = events_.buffer_of(origin.event_id).value_or(BufferPlace{}).cpu;
  streams_[{cpu, cpu == unknown_id ? origin.tid : unknown_id}].push_back({chunk, origin});
  if (!first_time_ns_) first_time_ns_ = origin.time_ns;
  return std::nullopt;
}

/// Returns how many bytes it removed.
std::uint64_t AuxSamples::remove_overlaps(std::vector<Stretch>& stretches, Bytes sync_marker) {
  std::uint64_t removed = 0;
  std::vector<std::uint8_t> earlier;
  std::vector<std::uint8_t> later;
  for (std::size_t index = 0; index < stretches.size(); ++index) {
    TraceChunk& chunk = stretches[index].chunk;
    std::swap(earlier, later);
    later.resize(chunk.size);
    later.resize(chunk.file->read(chunk.offset, later));
    const auto seam = find_seam(earlier, later, sync_marker);
    if (!seam) continue;

    TraceChunk& previous = stretches[index - 1].chunk;
    const std::uint64_t padding = std::min(earlier.size() - seam->earlier_end, previous.size);
    previous.size -= padding;
    if (chunk.offset == chunk.input_offset) chunk.input_offset += seam->later_begin;
    chunk.offset += seam->later_begin;
    chunk.size -= seam->later_begin;
    stretches[index].continues = true;
    removed += padding + seam->later_begin;
  }
  return removed;
}

void AuxSamples::finish(bool timed, Bytes sync_marker, Recording& recording) {
  if (spool_) recording.files.push_back(spool_);
  for (auto& [owner, stretches] : streams_) {
    TraceStream& stream = recording.streams.emplace_back();
    stream.cpu = owner.first;
    stream.padding = remove_overlaps(stretches, sync_marker);
    for (auto [chunk, origin, continues] : stretches) {
      if (timed) chunk.moment = origin.time_ns.value_or(std::numeric_limits<Moment>::max());
      if (!continues) {
        TraceRun& run = stream.runs.emplace_back();
        run.pid = origin.pid;
        run.tid = origin.tid;
        run.starts_anywhere = true;
      }
      TraceRun& run = stream.runs.back();
      // Several threads share this run, so the context switches must tell them apart.
      if (run.tid != origin.tid) run.pid = run.tid = unknown_id;
      run.append(chunk);
    }
  }
}

}  // namespace tracedec::perf
