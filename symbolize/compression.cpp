#include "symbolize/compression.h"

#include <new>

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "symbolize/byte_reader.h"

namespace tracedec {
namespace {

constexpr std::uint64_t zlib_method = 1;
constexpr std::uint64_t zstd_method = 2;
constexpr std::uint64_t gnu_magic = 0x42494c5a;  // ZLIB

/// Deflate cannot do better than the first ratio, and no large section comes near the second. It keeps a
/// damaged size from taking all memory.
std::uint64_t largest_size(Bytes packed) {
  return std::min(1032 * packed.size() + (1 << 20), 100 * packed.size() + (1 << 28));
}

using Inflater = std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>;

Inflater make_inflater() { return {libdeflate_alloc_decompressor(), libdeflate_free_decompressor}; }

bool allocate(Unpacked& unpacked, std::size_t size) {
  unpacked.start.reset(static_cast<std::uint8_t*>(::operator new(size, std::nothrow)));
  return unpacked.start != nullptr;
}

bool inflate(Bytes packed, const Unpacked& into) {
  const Inflater inflater = make_inflater();
  return inflater && libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(),
                                                into.start.get(), into.size, nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

Result<Unpacked> unpack_section(Bytes contents, std::uint8_t word_size) {
  ByteReader header(contents);
  std::uint64_t method = header.number(4);
  std::uint64_t size = 0;
  if (method == gnu_magic) {
    method = zlib_method;
    for (const std::uint8_t byte : header.take(8)) size = size << 8 | byte;
  } else {
    header.take(word_size - 4);
    size = header.number(word_size);
    header.take(word_size);
  }
  const Bytes packed = header.rest();
  if (method != zlib_method && method != zstd_method) return Error{"unknown kind of compression"};
  if (header.failed() || size > largest_size(packed)) return Error{"impossible size"};

  Unpacked unpacked{.size = size};
  if (!allocate(unpacked, size)) return Error{"too large for memory"};
  const bool whole = method == zlib_method
                         ? inflate(packed, unpacked)
                         : ZSTD_decompress(unpacked.start.get(), size, packed.data(), packed.size()) == size;
  if (!whole) return Error{"damaged compressed data"};
  return unpacked;
}

Result<Unpacked> unpack_xz(Bytes contents) {
  Unpacked unpacked;
  for (std::size_t room = 16 * contents.size() + 4096; room <= largest_size(contents); room *= 4) {
    if (!allocate(unpacked, room)) return Error{"too large for memory"};
    std::uint64_t memory_limit = 1 << 28;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret outcome = lzma_stream_buffer_decode(&memory_limit, 0, nullptr, contents.data(), &read,
                                                       contents.size(), unpacked.start.get(), &written, room);
    unpacked.size = written;
    if (outcome == LZMA_OK) return unpacked;
    if (outcome != LZMA_BUF_ERROR) break;
  }
  return Error{"damaged compressed data"};
}

Result<std::vector<std::uint8_t>> unpack_gzip(Bytes contents, std::size_t largest) {
  const Inflater inflater = make_inflater();
  std::vector<std::uint8_t> unpacked(1);
  std::size_t size = 0;
  // One member after another, as `gzip >>` leaves them.
  while (!contents.empty()) {
    std::size_t read = 0;
    std::size_t written = 0;
    const libdeflate_result outcome =
        inflater
            ? libdeflate_gzip_decompress_ex(inflater.get(), contents.data(), contents.size(),
                                            unpacked.data() + size, unpacked.size() - size, &read, &written)
            : LIBDEFLATE_BAD_DATA;
    if (outcome == LIBDEFLATE_SUCCESS) {
      contents = contents.subspan(read);
      size += written;
    } else if (outcome != LIBDEFLATE_INSUFFICIENT_SPACE) {
      return Error{"is a gzip file that is cut short or damaged"};
    } else if (unpacked.size() == largest) {
      return Error{"unpacks to over " + std::to_string(largest >> 20) + " MiB"};
    } else {
      unpacked.resize(std::min(largest, 2 * unpacked.size() + 8 * contents.size()));
    }
  }
  unpacked.resize(size);
  return unpacked;
}

std::uint32_t crc32_of(Bytes contents) { return libdeflate_crc32(0, contents.data(), contents.size()); }

}  // namespace tracedec
