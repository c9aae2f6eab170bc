#include "formats/text/gzip.h"

#include <array>

#define ZLIB_CONST
#include <zlib.h>

namespace tracedec {
namespace {

constexpr int with_gzip_header = 16;
constexpr int default_memory_level = 8;

}  // namespace

Gzip::Gzip(Sink sink)
    : sink_(std::move(sink)),
      stream_(std::make_unique<z_stream>()),
      is_open_(deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + with_gzip_header,
                            default_memory_level, Z_DEFAULT_STRATEGY) == Z_OK) {}

Gzip::~Gzip() { deflateEnd(stream_.get()); }

void Gzip::deflate_all(int flush) {
  std::array<char, 32 * 1024> packed{};
  for (stream_->avail_out = 0; is_open_ && stream_->avail_out == 0;) {
    stream_->next_out = reinterpret_cast<Bytef*>(packed.data());
    stream_->avail_out = packed.size();
    deflate(stream_.get(), flush);
    is_open_ = sink_({packed.data(), packed.size() - stream_->avail_out});
  }
}

bool Gzip::write(std::string_view bytes) {
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = static_cast<uInt>(bytes.size());
  deflate_all(Z_NO_FLUSH);
  return is_open_;
}

void Gzip::finish() { deflate_all(Z_FINISH); }

}  // namespace tracedec
