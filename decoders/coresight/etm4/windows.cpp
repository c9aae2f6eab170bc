#include "decoders/coresight/etm4/windows.h"

#include <algorithm>

namespace tracedec::etm4 {
namespace {

constexpr std::uint64_t step = 4096;

std::optional<std::uint64_t> next_sync(const TraceRun& run, std::uint64_t from, std::uint64_t limit,
                                       LoadedBytes& scratch) {
  for (std::uint64_t size = step; from < limit; from += std::exchange(size, std::min(2 * size, 64 * step))) {
    const Bytes bytes = scratch.load(run, from, size + sync_size - 1);
    const std::size_t found = find_sync(bytes);
    if (found < bytes.size()) return from + found < limit ? std::optional(from + found) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<std::size_t> first_usable_address(Bytes bytes, const Config& config) {
  PacketReader reader(bytes, config);
  bool has_info = false;
  bool has_context = false;
  for (;;) {
    const Packet element = reader.next_element();
    if (element.kind == Kind::incomplete) return std::nullopt;
    if (element.kind == Kind::bad) reader.at += 1 + find_sync({reader.at + 1, reader.end});
    if (element.kind == Kind::bad || element.kind == Kind::overflow || element.kind == Kind::trace_info) {
      has_info = element.kind == Kind::trace_info;
      has_context = false;
    }
    has_context = has_context || (has_info && element.has_context);
    if (has_context && element.kind == Kind::address) return reader.at - bytes.data();
  }
}

}  // namespace

Bytes LoadedBytes::load(const TraceRun& run, std::uint64_t position, std::uint64_t size) {
  constexpr std::uint8_t ignore_packet = 0x70;
  size = std::min(size, run.size() - std::min(position, run.size()));
  if (bytes_.size() < size + read_slack) bytes_.resize(size + read_slack);
  size = run.read(position, std::span(bytes_).first(size));
  std::fill_n(&bytes_[size], read_slack, ignore_packet);
  return Bytes(bytes_).first(size);
}

std::optional<Handover> find_handover(const TraceRun& run, std::uint64_t from, std::uint64_t limit,
                                      const Config& config, LoadedBytes& scratch) {
  const auto sync = next_sync(run, from, std::min(limit, run.size()), scratch);
  if (!sync) return std::nullopt;
  for (std::uint64_t size = 256;; size *= 8) {
    const Bytes bytes = scratch.load(run, *sync, size);
    if (const auto flow = first_usable_address(bytes, config)) return Handover{*sync, *sync + *flow};
    if (bytes.size() < size) return Handover{*sync, run.size()};
  }
}

}  // namespace tracedec::etm4
