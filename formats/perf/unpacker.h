#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/trace.h"
#include "formats/perf/record.h"

struct ZSTD_DCtx_s;

namespace tracedec::perf {

/// Gives the records inside compressed records. All of those form one zstd stream, cut anywhere.
class Unpacker {
 public:
  /// The size of the file limits how much may come out.
  explicit Unpacker(std::uint64_t file_size);

  static bool starts_stream(const Record& compressed);

  /// The record's body must stay valid until `next` gives nothing.
  void feed(const Record& compressed);

  /// Nothing if more must be fed, or after a `fault`.
  std::optional<Record> next();

  const std::optional<TraceLoss>& fault() const { return fault_; }
  bool inside_record() const { return begin_ != end_; }
  std::uint64_t offset() const { return offset_; }

 private:
  bool unpack_more();
  void fail(std::string why, GapCause cause = GapCause::file_damaged);

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  Bytes input_;
  std::uint64_t offset_ = 0;
  bool drained_ = true;
  std::vector<std::uint8_t> output_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t allowance_;
  std::optional<TraceLoss> fault_;
};

}  // namespace tracedec::perf
