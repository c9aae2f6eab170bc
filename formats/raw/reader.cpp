#include "formats/raw/reader.h"

#include <utility>

#include <fmt/core.h>

#include "formats/raw/arm.h"

namespace tracedec::raw {

Result<Recording> read(const std::shared_ptr<File>& file, std::string_view protocol, const Options& options) {
  const std::uint64_t oldest = options.wrap.value_or(0);
  if (oldest > file->size()) {
    return Error{
        fmt::format("--wrap {:#x} lies beyond its {:#x} bytes; give the write pointer minus the "
                    "buffer's address",
                    oldest, file->size())};
  }
  TraceRun run;
  run.starts_anywhere = true;
  run.append({.file = file.get(), .offset = oldest, .size = file->size() - oldest, .input_offset = oldest});
  run.append({.file = file.get(), .size = oldest});

  Recording recording{.format = "raw", .files = {file}};
  if (is_arm_protocol(protocol)) {
    if (auto error = add_arm_dump(std::move(run), protocol, options, recording)) return *error;
  } else if (options.framed) {
    return Error{fmt::format("{} trace has no CoreSight frames; leave out --framed", protocol)};
  } else {
    recording.streams.push_back({.protocol = std::string(protocol), .runs = {run}});
  }
  return recording;
}

}  // namespace tracedec::raw
