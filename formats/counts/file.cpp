#include "formats/counts/file.h"

#include <algorithm>

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include "formats/counts/message.h"
#include "formats/text/text.h"

namespace tracedec::counts_file {
namespace {

constexpr std::string_view magic = "TRDCOUNT";
constexpr std::size_t header_size = magic.size() + sizeof version;
constexpr std::uint64_t largest_message = 4ULL << 30;

/// Real counts shrink to about a third.
constexpr std::uint64_t largest_message_in(std::uint64_t file_size) {
  return std::min((16 << 20) + 100 * file_size, largest_message);
}

Error damaged(std::string_view cause) {
  return {fmt::format("this counts file is cut or damaged ({}); copy it again, or export it again", cause)};
}

Result<std::string> message_in(const File& file) {
  if (file.size() > largest_message)
    return Error{"a counts file may have 4 GiB; merge fewer programs in one"};
  std::vector<std::uint8_t> contents(file.size());
  contents.resize(file.read(0, contents));
  if (contents.size() <= header_size) return damaged("it has only a header");
  std::uint32_t found = 0;
  for (std::size_t at = header_size; at-- > magic.size();) found = found << 8 | contents[at];
  if (found == 0) return damaged("its version is 0");
  if (found > version) {
    return Error{fmt::format("holds counts of version {}, and this tracedec reads up to {}; use a newer one",
                             found, version)};
  }
  const Bytes frame = Bytes(contents).subspan(header_size);
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > largest_message_in(file.size())) return damaged("its size is not credible");
  std::string message(size, '\0');
  const std::size_t outcome = ZSTD_decompress(message.data(), message.size(), frame.data(), frame.size());
  if (ZSTD_isError(outcome) != 0) return damaged(ZSTD_getErrorName(outcome));
  return message;
}

std::vector<std::pair<std::string, std::string>> facts_of(const Counts& counts) {
  std::set<std::uint64_t> recordings;
  for (const auto& [part, times] : counts.parts) recordings.insert(part.recording);
  std::size_t blocks = 0;
  for (const auto& [key, code] : counts.code) blocks += code.blocks.size();
  return {{"recordings", std::to_string(recordings.size())},
          {"shards", std::to_string(counts.parts.size())},
          {"instructions", std::to_string(counts.ledger.instructions)},
          {"blocks", std::to_string(blocks)}};
}

}  // namespace

bool recognises(Bytes head) {
  return head.size() >= magic.size() && std::ranges::equal(head.first(magic.size()), magic);
}

Result<Recording> read(const std::shared_ptr<File>& file, const std::string& /*folder*/) {
  const auto message = message_in(*file);
  if (!message) return message.error();
  auto counts = decode(*message);
  if (!counts) return damaged(counts.error().message);
  Recording recording{.format = "counts", .files = {file}};
  recording.facts = facts_of(*counts);
  recording.warnings = warnings_about(*counts);
  recording.counts = std::make_shared<Counts>(std::move(*counts));
  return recording;
}

Result<std::string> contents_for(const Counts& counts) {
  const std::string message = encode(counts);
  std::string contents(magic);
  for (std::size_t i = 0; i < sizeof version; ++i) contents += static_cast<char>(version >> 8 * i & 0xff);
  contents.resize(header_size + ZSTD_compressBound(message.size()));
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) return Error{"there is no memory to compress the counts"};
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const std::size_t size = ZSTD_compress2(context.get(), &contents[header_size],
                                          contents.size() - header_size, message.data(), message.size());
  if (ZSTD_isError(size) != 0)
    return Error{fmt::format("cannot compress the counts: {}", ZSTD_getErrorName(size))};
  contents.resize(header_size + size);
  if (message.size() <= largest_message_in(contents.size())) return contents;
  return Error{
      fmt::format("the counts have {}, which is more than could be read; merge fewer programs in one",
                  text::byte_size(message.size()))};
}

std::uint64_t checksum_of(Bytes bytes) {
  return std::uint64_t{bytes.size()} << 32 | crc32_z(0, bytes.data(), bytes.size());
}

}  // namespace tracedec::counts_file
