#include "formats/custom/reader.h"

#include <algorithm>

#include <fmt/core.h>

namespace tracedec::custom {
namespace {

void add_stream(const TraceIndex::Stream& given, const File& file, Recording& recording) {
  TraceStream& stream = recording.streams.emplace_back();
  stream.protocol = given.protocol;
  stream.cpu = given.cpu.value_or(unknown_id);
  stream.registers.insert(given.registers.begin(), given.registers.end());
  bool starts_run = true;
  for (const TraceIndex::Chunk& chunk : given.chunks) {
    if (starts_run) {
      TraceRun& run = stream.runs.emplace_back();
      run.pid = given.pid.value_or(unknown_id);
      run.tid = given.tid.value_or(unknown_id);
      run.starts_anywhere = true;
    }
    TraceRun& run = stream.runs.back();
    const std::uint64_t offset = std::min(chunk.offset, file.size());
    const std::uint64_t size = std::min(chunk.size, file.size() - offset);
    run.append({.file = &file, .offset = offset, .size = size, .input_offset = offset, .moment = offset});
    ++recording.aux_records;
    starts_run = chunk.lost_after || size < chunk.size;
    if (size < chunk.size) {
      run.losses_after.push_back({.cause = GapCause::file_truncated,
                                  .input_offset = file.size(),
                                  .detail = "the file ends within trace"});
    } else if (chunk.lost_after) {
      ++recording.aux_lost;
      run.losses_after.push_back({.cause = GapCause::aux_lost, .input_offset = offset + size});
    }
  }
}

Result<TraceIndex> index_of(const CustomFormat& format, const File& file) {
  try {
    return format.index(file.size(), std::bind_front(&File::read, &file));
  } catch (const std::exception& failure) {
    return Error{fmt::format("the reader of {} failed: {}", format.name, failure.what())};
  }
}

}  // namespace

Result<Recording> read(const CustomFormat& format, const std::shared_ptr<File>& file) {
  const auto index = index_of(format, *file);
  if (!index) return index.error();
  Recording recording{.format = format.name, .files = {file}};
  for (const TraceIndex::Stream& stream : index->streams) add_stream(stream, *file, recording);
  for (const TraceIndex::Code& code : index->code) {
    recording.sideband.mappings.push_back({.pid = code.pid.value_or(unknown_id),
                                           .start = code.address,
                                           .size = std::min(code.size, no_address - code.address),
                                           .file_offset = code.file_offset,
                                           .path = code.path,
                                           .build_id = code.build_id});
  }
  return recording;
}

}  // namespace tracedec::custom
