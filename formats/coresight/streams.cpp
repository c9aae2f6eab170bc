#include "formats/coresight/streams.h"

#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "formats/coresight/deframer.h"

namespace tracedec::coresight {
namespace {

TraceRun& add_run(TraceStream& stream) {
  TraceRun& run = stream.runs.emplace_back();
  run.starts_anywhere = true;
  return run;
}

std::vector<TraceStream> split_by_source(const std::vector<FrameSequence>& sequences,
                                         const DescribeSource& describe) {
  std::map<std::uint8_t, TraceStream> by_id;
  for (const FrameSequence& sequence : sequences) {
    for (const auto& [id, chunk] : sequence.payload) {
      if (!by_id.contains(id)) by_id[id] = describe(id);
    }
  }
  if (by_id.empty()) add_run(by_id[null_id] = describe(std::nullopt));

  std::vector<TraceStream> streams;
  for (auto& [id, stream] : by_id) {
    for (const FrameSequence& sequence : sequences) {
      if (sequence.loss_before) {
        if (stream.runs.empty()) add_run(stream);
        // With none of this source's trace between them, two losses are one.
        std::vector<TraceLoss>& losses = stream.runs.back().losses_after;
        if (losses.empty()) losses.push_back(*sequence.loss_before);
      }
      const auto chunk = sequence.payload.find(id);
      if (chunk != sequence.payload.end()) add_run(stream).append(chunk->second);
    }
    streams.push_back(std::move(stream));
  }
  return streams;
}

}  // namespace

void add_dump(TraceRun dump, Layout layout, const DescribeSource& describe, Recording& recording) {
  if (layout == Layout::unframed) {
    dump.starts_anywhere = true;
    recording.streams.emplace_back(describe(std::nullopt)).runs.push_back(std::move(dump));
    return;
  }
  std::uint64_t padding = dump.size();
  if (layout == Layout::dstream) {
    const File& frames = *recording.files.emplace_back(without_dstream_footers(std::exchange(dump, {})));
    dump.append({.file = &frames, .size = frames.size()});
  }
  const std::uint64_t size = dump.size();
  Deframer deframer(std::move(dump), layout == Layout::memory ? Framing::memory : Framing::port);
  std::vector<TraceStream> streams = split_by_source(deframer.index(0, size), describe);
  for (const TraceStream& stream : streams) padding -= stream.size();
  streams.front().padding = padding;
  for (TraceStream& stream : streams) recording.streams.push_back(std::move(stream));
  for (const auto& file : deframer.files()) recording.files.push_back(file);
}

TraceStream unknown_source(std::optional<std::uint8_t> trace_id) {
  return {.protocol = "unknown", .trace_id = trace_id};
}

std::optional<Error> keep_only_source(std::uint8_t trace_id, Recording& recording) {
  const auto is_other = [&](const TraceStream& stream) { return stream.trace_id != trace_id; };
  std::set<std::uint8_t> ids;
  std::set<std::uint64_t> offsets_of_losses;
  for (const TraceStream& stream : recording.streams) {
    if (stream.trace_id) ids.insert(*stream.trace_id);
    if (is_other(stream)) continue;
    for (const TraceRun& run : stream.runs) {
      for (const TraceLoss& loss : run.losses_after) offsets_of_losses.insert(loss.input_offset);
    }
  }
  if (!ids.contains(trace_id)) {
    std::string choices;
    for (const std::uint8_t id : ids) choices += fmt::format(" {:#x}", id);
    return Error{fmt::format("no trace has the ID {:#x}; {}", trace_id,
                             ids.empty() ? "leave out --trace-id" : "give --trace-id one of:" + choices)};
  }

  std::uint64_t dropped = 0;
  for (const TraceStream& stream : recording.streams) {
    if (!is_other(stream)) continue;
    dropped += stream.size() + stream.padding;
    // The loss of an AUX record is on one stream only, though it hit all that share the buffer.
    if (recording.aux_records == 0) continue;
    for (const TraceRun& run : stream.runs) {
      for (const TraceLoss& loss : run.losses_after) {
        if (!offsets_of_losses.contains(loss.input_offset)) recording.losses.push_back(loss);
      }
    }
  }
  std::erase_if(recording.streams, is_other);
  recording.streams.front().padding += dropped;
  return std::nullopt;
}

}  // namespace tracedec::coresight
