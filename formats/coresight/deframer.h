#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/trace.h"
#include "formats/coresight/frames.h"

namespace tracedec::coresight {

/// Frames that follow each other without a break.
struct FrameSequence {
  std::optional<TraceLoss> loss_before{};        ///< A barrier, a broken frame, or zeros.
  std::map<std::uint8_t, TraceChunk> payload{};  ///< By trace ID.
};

/// Splits one buffer's frames by source. It keeps only an index: the chunks de-frame when they are read.
class Deframer {
 public:
  /// `is_all_trace` if a driver has vouched for each byte, so that no part is an unfilled buffer.
  Deframer(TraceRun framed, Framing framing, bool is_all_trace = false);

  /// Indexes [begin, end) of the framed bytes, knowing no ID at first. Gives at least one sequence.
  /// No chunk may be read during a call.
  std::vector<FrameSequence> index(std::uint64_t begin, std::uint64_t end);

  /// What the chunks point to. These outlive the de-framer.
  std::vector<std::shared_ptr<File>> files() const;

 private:
  struct Frames;
  class Source;

  std::uint64_t find_full_sync(std::uint64_t position, std::uint64_t end) const;
  std::uint64_t end_of_zeros(std::uint64_t position, std::uint64_t end) const;
  std::optional<std::size_t> find_damage(Bytes bytes, std::uint64_t position, std::uint64_t end,
                                         std::uint8_t id);
  FrameReader::Found index_block(std::uint64_t& position, std::uint64_t end, std::uint8_t& id,
                                 FrameSequence& sequence);

  std::shared_ptr<const Frames> frames_;
  bool is_all_trace_;
  std::uint64_t zeros_end_ = 0;  // Of the last row of them.
  std::map<std::uint8_t, std::shared_ptr<Source>> sources_;
};

/// A DSTREAM probe's capture without the 8 bytes that the probe adds to every 504.
std::shared_ptr<File> without_dstream_footers(TraceRun capture);

}  // namespace tracedec::coresight
