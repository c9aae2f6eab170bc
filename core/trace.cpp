#include "core/trace.h"

#include <algorithm>

namespace tracedec {

void TraceRun::append(const TraceChunk& chunk) {
  if (chunk.size == 0) return;
  ends_.push_back(size() + chunk.size);
  chunks_.push_back(chunk);
}

std::size_t TraceRun::chunk_at(std::uint64_t position) const {
  const std::size_t index = std::ranges::upper_bound(ends_, position) - ends_.begin();
  return std::min(index, chunks_.size() - 1);
}

std::size_t TraceRun::read(std::uint64_t position, std::span<std::uint8_t> into) const {
  std::size_t done = 0;
  while (done < into.size() && position + done < size()) {
    const std::size_t index = chunk_at(position + done);
    const TraceChunk& chunk = chunks_[index];
    const std::uint64_t left = ends_[index] - (position + done);
    const std::size_t wanted = std::min(left, into.size() - done);
    const std::size_t got = chunk.file->read(chunk.offset + chunk.size - left, into.subspan(done, wanted));
    done += got;
    if (got < wanted) break;
  }
  return done;
}

std::uint64_t TraceRun::input_offset(std::uint64_t position) const {
  if (chunks_.empty()) return 0;
  const std::size_t index = chunk_at(position);
  const TraceChunk& chunk = chunks_[index];
  const std::uint64_t within = position - (ends_[index] - chunk.size);
  return chunk.file->origin(chunk.offset + within).value_or(chunk.input_offset + within);
}

Moment TraceRun::moment(std::uint64_t position) const {
  return chunks_.empty() ? 0 : chunks_[chunk_at(position)].moment;
}

std::uint64_t TraceStream::size() const {
  std::uint64_t total = 0;
  for (const TraceRun& run : runs) total += run.size();
  return total;
}

}  // namespace tracedec
