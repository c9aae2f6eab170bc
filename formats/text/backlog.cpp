#include "formats/text/backlog.h"

#include <utility>

#include <fmt/core.h>

namespace tracedec {

void Backlog::write(std::size_t part, std::string_view bytes) {
  constexpr std::size_t memory_limit = 4 << 20;
  if (error_) return;
  parts_[part].rest += bytes;
  parts_[part].size += bytes.size();
  in_memory_ += bytes.size();
  if (in_memory_ < memory_limit) return;
  in_memory_ = 0;
  for (Part& each : parts_) {
    if (!each.rest.empty() && !error_) spool(each);
  }
}

void Backlog::spool(Part& part) {
  if (!spool_) {
    auto made = create_spool();
    if (!made) {
      error_ = made.error();
      return;
    }
    spool_ = std::move(*made);
  }
  std::string bytes;
  bytes.swap(part.rest);
  part.spooled.push_back({spool_->size(), bytes.size()});
  error_ = spool_->append(bytes_of(bytes));
}

void Backlog::copy(std::size_t part, Output& output) {
  std::vector<std::uint8_t> buffer;
  for (const Chunk& chunk : parts_[part].spooled) {
    if (error_ || !output.is_open()) return;
    buffer.resize(chunk.size);
    if (spool_->read(chunk.offset, buffer) != chunk.size) {
      error_ = {fmt::format("cannot read back a temporary file in {}; set TMPDIR to another folder",
                            temporary_folder())};
    }
    output.write(as_text(buffer));
  }
  output.write(parts_[part].rest);
}

}  // namespace tracedec
