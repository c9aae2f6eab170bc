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

void AuxSamples::finish(bool timed, Bytes sync_marker, Recording& recording) {
  if (spool_) recording.files.push_back(spool_);
  for (const auto& [owner, stretches] : streams_) {
    TraceStream& stream = recording.streams.emplace_back();
    stream.cpu = owner.first;
    std::vector<RingCopy> copies;
    for (auto [chunk, origin] : stretches) {
      if (timed) chunk.moment = origin.time_ns.value_or(std::numeric_limits<Moment>::max());
      // A CPU's buffer may reach back to before the thread's turn.
      if (timed && recording.sideband.has_all_switches && stream.cpu != unknown_id)
        origin.pid = origin.tid = unknown_id;
      copies.push_back({chunk, origin.pid, origin.tid});
      stream.padding += chunk.size;
    }
    stream.runs = join_ring_copies(std::move(copies), sync_marker);
    stream.padding -= stream.size();
  }
}

}  // namespace tracedec::perf
