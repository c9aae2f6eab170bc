#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/seek.h"

namespace tracedec {

/// What a shard has of one stream: the sync segments that start in a range of its windows, and the losses at
/// the ends of their runs.
class Portion {
 public:
  /// All of the stream.
  Portion() = default;
  Portion(const std::vector<Window>& windows, Shard shard, std::size_t stream);

  const ByteRange& bytes() const { return bytes_; }

  Side side_of_window(std::uint64_t position) const;
  Side side_of_run_end(std::uint64_t position) const;

  /// Where to start decoding, so that so many pieces with flow come before the portion.
  std::uint64_t lead_in(const std::vector<Window>& windows, std::size_t pieces, const Protocol& protocol,
                        Workers& workers) const;

 private:
  ByteRange bytes_{0, ~std::uint64_t{0}};
  std::size_t first_window_ = 0;
  bool is_first_ = true;
};

}  // namespace tracedec
