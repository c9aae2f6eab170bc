#include "decoders/coresight/etm4/windows.h"

#include <algorithm>

namespace tracedec::etm4 {
namespace {

constexpr std::uint64_t step = 512;

/// How far the bytes after a sync point are from a handover.
struct Approach {
  bool needs_more_bytes = false;
  std::optional<std::size_t> flow{};
};

Approach approach(Bytes bytes, const Config& config) {
  PacketReader reader(bytes.subspan(sync_size), config);
  bool has_info = false;
  bool has_context = false;
  bool has_address = false;
  for (;;) {
    const Packet element = reader.next_element();
    switch (element.kind) {
      case Kind::incomplete: return {.needs_more_bytes = true};
      case Kind::bad:
      case Kind::overflow:
      case Kind::sync: return {};
      case Kind::trace_info: has_info = true; break;
      case Kind::address:
      case Kind::context:
        has_context = has_context || (has_info && element.has_context);
        has_address = has_address || (has_info && element.kind == Kind::address);
        if (has_context && has_address) return {.flow = reader.at - bytes.data()};
        break;
      case Kind::timestamp:
      case Kind::cycle_count: break;
      default:
        // Flow from that address would fill the return stack, which the listener cannot follow.
        if (has_address) return {};
    }
  }
}

}  // namespace

Bytes LoadedBytes::load(const TraceRun& run, std::uint64_t position, std::uint64_t size) {
  size = std::min(size, run.size() - std::min(position, run.size()));
  if (bytes_.size() < size + read_slack) bytes_.resize(size + read_slack);
  size = run.read(position, std::span(bytes_).first(size));
  std::fill_n(&bytes_[size], read_slack, ignore_header);
  return Bytes(bytes_).first(size);
}

std::optional<std::uint64_t> next_sync(const TraceRun& run, std::uint64_t from, std::uint64_t limit,
                                       LoadedBytes& scratch) {
  limit = std::min(limit, run.size());
  for (std::uint64_t size = step; from < limit; from += std::exchange(size, std::min(2 * size, 512 * step))) {
    const Bytes bytes = scratch.load(run, from, size + sync_size - 1);
    const std::size_t found = find_sync(bytes);
    if (found < bytes.size()) return from + found < limit ? std::optional(from + found) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<Handover> find_handover(const TraceRun& run, std::uint64_t from, std::uint64_t limit,
                                      const Config& config, LoadedBytes& scratch) {
  for (auto sync = next_sync(run, from, limit, scratch); sync;
       sync = next_sync(run, *sync + sync_size, limit, scratch)) {
    for (std::uint64_t size = 256;; size *= 8) {
      const Bytes bytes = scratch.load(run, *sync, size);
      const Approach found = bytes.size() >= sync_size ? approach(bytes, config) : Approach{};
      if (found.flow) return Handover{*sync, *sync + *found.flow};
      if (!found.needs_more_bytes || bytes.size() < size) break;
    }
  }
  return std::nullopt;
}

}  // namespace tracedec::etm4
