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

/// Deflate cannot do better, and the others do not on real sections. It keeps a damaged size from taking all
/// memory.
std::uint64_t largest_size(Bytes packed) { return 1032 * packed.size() + (1 << 20); }

bool allocate(Unpacked& unpacked, std::size_t size) {
  unpacked.start.reset(static_cast<std::uint8_t*>(::operator new(size, std::nothrow)));
  return unpacked.start != nullptr;
}

bool inflate(Bytes packed, const Unpacked& into) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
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

std::uint32_t crc32_of(Bytes contents) { return libdeflate_crc32(0, contents.data(), contents.size()); }

}  // namespace tracedec
