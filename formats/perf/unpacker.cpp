#include "formats/perf/unpacker.h"

#include <cstring>

#include <fmt/core.h>
#include <zstd.h>

#include "formats/cursor.h"
#include "formats/perf/limits.h"

namespace tracedec::perf {
namespace {

/// Leaves room to unpack into behind the longest unfinished record.
constexpr std::size_t output_size = 256 * 1024;

bool belongs_outside(RecordType type) {
  return type == RecordType::compressed || type == RecordType::compressed2 || type == RecordType::auxtrace ||
         type == RecordType::header_tracing_data;
}

std::optional<Bytes> packed_bytes(const Record& compressed) {
  Cursor fields(compressed.body);
  const bool padded = compressed.header.type() == RecordType::compressed2;
  const Bytes bytes = padded ? fields.take(fields.u64()) : fields.rest();
  return fields.ok() ? std::optional(bytes) : std::nullopt;
}

}  // namespace

Unpacker::Unpacker(std::uint64_t file_size)
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx),
      output_(output_size),
      allowance_(limits::unpacked_floor + file_size * limits::unpacked_ratio) {
  if (!context_) fail("there is no memory to unpack compressed records");
}

bool Unpacker::starts_stream(const Record& compressed) {
  return Cursor(packed_bytes(compressed).value_or(Bytes())).u32() == ZSTD_MAGICNUMBER;
}

void Unpacker::fail(std::string why, GapCause cause) {
  fault_ = {.cause = cause, .input_offset = offset_, .detail = std::move(why)};
}

void Unpacker::feed(const Record& compressed) {
  const auto bytes = packed_bytes(compressed);
  input_ = bytes.value_or(Bytes());
  offset_ = compressed.offset;
  drained_ = false;
  if (!bytes) fail("a compressed record is shorter than it says");
}

std::optional<Record> Unpacker::next() {
  while (!fault_) {
    const Bytes ready = Bytes(output_).subspan(begin_, end_ - begin_);
    if (ready.size() >= RecordHeader::length) {
      const RecordHeader header = RecordHeader::parse(ready);
      if (!header.plausible() || belongs_outside(header.type())) {
        fail("a record header inside a compressed record is damaged");
        break;
      }
      if (header.size <= ready.size()) {
        begin_ += header.size;
        const Bytes body = ready.first(header.size).subspan(RecordHeader::length);
        return Record{.header = header, .body = body, .offset = offset_, .packed = true};
      }
    }
    if (!unpack_more()) break;
  }
  return std::nullopt;
}

bool Unpacker::unpack_more() {
  if (drained_) return false;
  std::memmove(output_.data(), output_.data() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;

  ZSTD_inBuffer in{input_.data(), input_.size(), 0};
  ZSTD_outBuffer out{output_.data(), output_.size(), end_};
  const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
  if (ZSTD_isError(status) != 0) {
    fail(fmt::format("a compressed record cannot be unpacked: {}", ZSTD_getErrorName(status)));
    return false;
  }
  if (out.pos - end_ > allowance_) {
    fail(fmt::format("the compressed records unpack to more than {} times the file", limits::unpacked_ratio),
         GapCause::over_limit);
    return false;
  }
  allowance_ -= out.pos - end_;
  input_ = input_.subspan(in.pos);
  end_ = out.pos;
  // zstd may hold output back only when it has filled the buffer.
  drained_ = input_.empty() && out.pos < out.size;
  return true;
}

}  // namespace tracedec::perf
