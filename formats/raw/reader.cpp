#include "formats/raw/reader.h"

namespace tracedec::raw {

Recording read(const std::shared_ptr<File>& file, std::string_view protocol) {
  TraceRun run;
  run.starts_anywhere = true;
  run.append({.file = file.get(), .size = file->size()});
  return {.format = "raw", .files = {file}, .streams = {{.protocol = std::string(protocol), .runs = {run}}}};
}

}  // namespace tracedec::raw
