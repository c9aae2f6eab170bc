#include "formats/archive/decompressor.h"

#include <memory>
#include <string_view>

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

namespace tracedec::archive {
namespace {

using namespace std::string_view_literals;
using Codec = Decompressor::Codec;
using Status = Decompressor::Status;
using Room = std::span<std::uint8_t>;

constexpr int largest_window_log = 30;
constexpr std::size_t longest_magic = 10;

/// zlib, libbz2 and liblzma name their streams' fields alike.
template <typename Stream, typename End, typename Step>
Codec codec_of(std::unique_ptr<Stream> started, End end, Step step) {
  const std::shared_ptr<Stream> stream(started.release(), [end](Stream* owned) {
    end(owned);
    std::default_delete<Stream>()(owned);
  });
  return [stream, step](Bytes& input, Room& output) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): none of them writes to its input.
    stream->next_in = reinterpret_cast<decltype(stream->next_in)>(const_cast<std::uint8_t*>(input.data()));
    stream->avail_in = static_cast<unsigned>(input.size());
    stream->next_out = reinterpret_cast<decltype(stream->next_out)>(output.data());
    stream->avail_out = static_cast<unsigned>(output.size());
    const Status status = step(stream.get());
    input = input.last(stream->avail_in);
    output = output.last(stream->avail_out);
    return status;
  };
}

Status status_of(bool has_ended, bool is_going) {
  if (has_ended) return Status::ended;
  return is_going ? Status::going : Status::failed;
}

Codec gzip() {
  constexpr int with_gzip_wrapper = 16;
  auto stream = std::make_unique<z_stream>();
  inflateInit2(stream.get(), MAX_WBITS + with_gzip_wrapper);
  return codec_of(std::move(stream), inflateEnd, [](z_stream* state) {
    const int code = inflate(state, Z_NO_FLUSH);
    return status_of(code == Z_STREAM_END, code == Z_OK || code == Z_BUF_ERROR);
  });
}

Codec bzip2() {
  auto stream = std::make_unique<bz_stream>();
  BZ2_bzDecompressInit(stream.get(), 0, 0);
  return codec_of(std::move(stream), BZ2_bzDecompressEnd, [](bz_stream* state) {
    const int code = BZ2_bzDecompress(state);
    return status_of(code == BZ_STREAM_END, code == BZ_OK);
  });
}

Codec xz() {
  auto stream = std::make_unique<lzma_stream>();
  // A failure shows at the first step.
  std::ignore = lzma_stream_decoder(stream.get(), 1ULL << largest_window_log, 0);
  return codec_of(std::move(stream), lzma_end, [](lzma_stream* state) {
    const lzma_ret code = lzma_code(state, LZMA_RUN);
    return status_of(code == LZMA_STREAM_END, code == LZMA_OK || code == LZMA_BUF_ERROR);
  });
}

Codec zstd() {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, largest_window_log);
  return [context, wanted = std::size_t{1}](Bytes& input, Room& output) mutable {
    // A block at a time, since a call that fails does not say what it wrote.
    ZSTD_inBuffer from{input.data(), std::min(input.size(), wanted), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    wanted = ZSTD_decompressStream(context.get(), &to, &from);
    input = input.subspan(from.pos);
    output = output.subspan(to.pos);
    return status_of(wanted == 0, ZSTD_isError(wanted) == 0);
  };
}

/// Null if these bytes begin no stream.
Codec (*maker_for(Bytes head))() {
  const std::string_view text = as_text(head);
  // pzstd starts with a frame to skip.
  const bool is_skippable = text.size() >= 4 && head[0] >> 4 == 5 && text.substr(1, 3) == "\x2a\x4d\x18";
  if (text.starts_with("\x28\xb5\x2f\xfd") || is_skippable) return zstd;
  if (text.starts_with("\x1f\x8b\x08")) return gzip;
  if (text.starts_with("\3757zXZ\0"sv)) return xz;
  return text.size() >= longest_magic && text.starts_with("BZh") && text.substr(4, 6) == "1AY&SY" ? bzip2
                                                                                                  : nullptr;
}

}  // namespace

bool is_compressed(Bytes head) { return maker_for(head) != nullptr; }

Decompressor::Decompressor(const File& file) : file_(file) {}

void Decompressor::refill() {
  offset_ -= input_.size();
  input_ = Bytes(buffer_).first(file_.read(offset_, buffer_));
  offset_ += input_.size();
}

std::size_t Decompressor::read(std::span<std::uint8_t> into) {
  Room room = into;
  while (!room.empty() && !fault_ && !has_trailing_bytes_) {
    if (input_.size() < (codec_ ? 1 : longest_magic)) refill();
    if (!codec_) {
      const auto make = maker_for(input_);
      has_trailing_bytes_ = make == nullptr && !input_.empty();
      if (make == nullptr) break;
      codec_ = make();
    }
    const std::size_t before = input_.size() + room.size();
    const Status status = codec_(input_, room);
    if (status == Status::ended) {
      codec_ = nullptr;
    } else if (status == Status::failed || input_.size() + room.size() == before) {
      const bool is_cut = status == Status::going && input_.empty();
      fault_ = {.cause = is_cut ? GapCause::file_truncated : GapCause::file_damaged,
                .input_offset = offset_ - input_.size()};
    }
  }
  return into.size() - room.size();
}

}  // namespace tracedec::archive
