#include "formats/perf/unpacker.h"

#include <cstring>

#include <fmt/core.h>
#include <zstd.h>

#include "formats/perf/cursor.h"

namespace tracedec::perf {
namespace {

/// Leaves room to unpack into behind the longest unfinished record.
constexpr std::size_t output_size = 256 * 1024;

bool belongs_outside(RecordType type) {
  return type == RecordType::compressed || type == RecordType::compressed2 || type == RecordType::auxtrace ||
         type == RecordType::header_tracing_data;
}

}  // namespace

Unpacker::Unpacker() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx), output_(output_size) {
  if (!context_) fault_ = "there is no memory to unpack compressed records";
}

void Unpacker::feed(const Record& compressed) {
  Cursor fields(compressed.body);
  const bool padded = compressed.header.type() == RecordType::compressed2;
  input_ = padded ? fields.take(fields.u64()) : fields.rest();
  offset_ = compressed.offset;
  drained_ = false;
  if (!fields.ok()) fault_ = "a compressed record is shorter than it says";
}

std::optional<Record> Unpacker::next() {
  while (!fault_) {
    const Bytes ready = Bytes(output_).subspan(begin_, end_ - begin_);
    if (ready.size() >= RecordHeader::length) {
      const RecordHeader header = RecordHeader::parse(ready);
      if (!header.plausible() || belongs_outside(header.type())) {
        fault_ = "a record header inside a compressed record is damaged";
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
    fault_ = fmt::format("a compressed record cannot be unpacked: {}", ZSTD_getErrorName(status));
    return false;
  }
  input_ = input_.subspan(in.pos);
  end_ = out.pos;
  // zstd may hold output back only when it has filled the buffer.
  drained_ = input_.empty() && out.pos < out.size;
  return true;
}

}  // namespace tracedec::perf
