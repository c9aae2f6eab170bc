#pragma once

#include <cstdint>

#include "generator/perf_file.h"
#include "generator/pt_encoder.h"

namespace tracedec::generator {

/// A trace unit and the AUX buffer that it fills. The kernel announces new bytes; perf copies them out.
class TraceBuffer {
 public:
  TraceBuffer(PerfFile& file, const PtOptions& options) : file_(&file), encoder_(options) {}

  PtEncoder& encoder() { return encoder_; }
  std::size_t unread() const { return unread_.size() + encoder_.size(); }

  /// Writes an AUX record for all new bytes.
  void announce(const Origin& origin, bool truncated = false);
  /// Moves all bytes to the file.
  void drain(const Origin& origin);
  /// Moves all but the last few, without regard to where packets end.
  void drain_unaligned(const Origin& origin);

  std::uint64_t drained_bytes() const { return drained_bytes_; }
  std::uint64_t aux_records() const { return aux_records_; }

 private:
  void announce_first(std::size_t size, const Origin& origin, bool truncated);
  void drain_first(std::size_t size, const Origin& origin);

  PerfFile* file_;
  PtEncoder encoder_;
  Bytes unread_;
  std::size_t announced_ = 0;  ///< Of `unread_`.
  std::uint64_t drained_bytes_ = 0;
  std::uint64_t aux_records_ = 0;
};

}  // namespace tracedec::generator
