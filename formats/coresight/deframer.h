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
  std::optional<TraceLoss> loss_before{};        ///< A barrier, or a broken frame.
  std::map<std::uint8_t, TraceChunk> payload{};  ///< By trace ID.
};

/// Splits one buffer's frames by source. It keeps only an index: the chunks de-frame when they are read.
class Deframer {
 public:
  Deframer(TraceRun framed, Framing framing);

  /// Indexes [begin, end) of the framed bytes, knowing no ID at first. Gives at least one sequence.
  /// No chunk may be read during a call.
  std::vector<FrameSequence> index(std::uint64_t begin, std::uint64_t end);

  /// What the chunks point to. These outlive the de-framer.
  std::vector<std::shared_ptr<File>> files() const;

 private:
  struct Frames;
  class Source;

  std::uint64_t find_full_sync(std::uint64_t position, std::uint64_t end) const;
  FrameReader::Found index_block(std::uint64_t& position, std::uint64_t end, std::uint8_t& id,
                                 FrameSequence& sequence);

  std::shared_ptr<const Frames> frames_;
  std::map<std::uint8_t, std::shared_ptr<Source>> sources_;
};

/// A DSTREAM probe's capture without the 8 bytes that the probe adds to every 504.
std::shared_ptr<File> without_dstream_footers(TraceRun capture);

}  // namespace tracedec::coresight
