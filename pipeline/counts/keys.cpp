#include "pipeline/counts/keys.h"

#include "formats/counts/file.h"
#include "symbolize/elf.h"

namespace tracedec {

std::optional<Counts::CodeKey> key_of_file(const Image& image) {
  if (image.bytes.empty()) return std::nullopt;
  // The file's own id, since recordings pad and cut it.
  const auto layout = elf::read_layout(image.bytes);
  const std::string& build_id = layout ? layout->build_id : image.build_id;
  if (!build_id.empty()) return Counts::CodeKey{.build_id = build_id};
  if (!layout) return std::nullopt;
  return Counts::CodeKey{.checksum = counts_file::checksum_of(image.bytes)};
}

}  // namespace tracedec
