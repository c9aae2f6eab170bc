#include "decoders/intel_pt/segment.h"

#include <algorithm>

#include "core/zeros.h"

namespace tracedec::pt {
namespace {

/// Room for a header, however much padding it has.
constexpr std::size_t look_ahead = 2048;
static_assert(read_slack <= fewest_zeroed, "the mark at a segment's end must not reach the next");

bool may_be_in_header(Kind kind) {
  switch (kind) {
    case Kind::pad:
    case Kind::damaged:
    case Kind::tsc:
    case Kind::tma:
    case Kind::mtc:
    case Kind::cyc:
    case Kind::cbr:
    case Kind::pip:
    case Kind::vmcs:
    case Kind::mnt:
    case Kind::mode_exec:
    case Kind::mode_tsx: return true;
    default: return false;
  }
}

/// BDM70: a header may give an address although tracing is only about to start. On no processor can that
/// sequence mean anything else, so the model is not asked.
bool tracing_starts_next(PacketReader reader) {
  Kind kind = Kind::pad;
  while (may_be_in_header(kind)) kind = reader.next().kind;
  return kind == Kind::tip_pge;
}

}  // namespace

Header read_header(PacketReader& reader, Clock& clock) {
  Header header;
  if (reader.next().kind != Kind::psb) return header;
  while (!header.whole) {
    PacketReader ahead = reader;
    const Packet packet = ahead.next();
    if (packet.kind == Kind::fup) {
      header.ip = packet.payload;
    } else if (packet.kind == Kind::psbend) {
      header.whole = true;
    } else if (!may_be_in_header(packet.kind)) {
      // Only an overflow may rightly cut a header short.
      if (packet.kind != Kind::ovf) header.ip = no_address;
      return header;
    }
    if (packet.kind == Kind::mode_exec) header.isa = isa_of(packet);
    if (packet.kind == Kind::pip) header.in_guest = is_in_guest(packet);
    clock.apply(packet);
    reader = ahead;
  }
  if (tracing_starts_next(reader)) header.ip = no_address;
  return header;
}

bool SegmentReader::load_more(std::size_t count) {
  const std::uint64_t position = window_.begin + loaded_;
  count = cut_at_ ? 0 : std::min(count, window_.run->size() - position);
  if (buffer_.size() < loaded_ + count + read_slack) buffer_.resize(2 * (loaded_ + count + read_slack));
  const std::size_t got = window_.run->read(position, std::span(buffer_).subspan(loaded_, count));
  if (got < count) cut_at_ = position + got;
  loaded_ += got;
  mark_end(loaded_);
  return got > 0;
}

/// Like a PSB, these bytes end the fast engine's inner loop, which then needs no other check for the end.
void SegmentReader::mark_end(std::size_t at) { std::fill_n(&buffer_[at], read_slack, psb_bytes[0]); }

/// Gives up once it is clear that no PSB starts before `limit`.
std::size_t SegmentReader::next_psb(std::size_t from, std::size_t limit) {
  for (;;) {
    const std::size_t found = from + find_psb(loaded().subspan(from));
    const std::size_t settled = loaded_ > look_ahead ? loaded_ - look_ahead : 0;
    if (found < settled || settled >= limit) return found;
    if (loaded_ >= longest) {
      pass_over_to_psb();
      return loaded_;
    }
    from = std::max(from, settled);
    if (!load_more(std::max(4 * look_ahead, loaded_ / 4))) return found;
  }
}

void SegmentReader::pass_over_to_psb() {
  std::vector<std::uint8_t> part(1 << 20);
  loaded_ -= 2 * look_ahead;
  mark_end(loaded_);
  const std::uint64_t end = window_.begin + loaded_;
  for (std::uint64_t position = end;; position += part.size() - 2 * look_ahead) {
    const std::size_t size = window_.run->read(position, part);
    const std::size_t found = find_psb(Bytes(part).first(size));
    if (size == part.size() && found >= size - look_ahead) continue;
    passed_over_ = position + found - end;
    return;
  }
}

Bytes SegmentReader::open(const Window& window, const Config& config) {
  window_ = window;
  config_ = &config;
  loaded_ = 0;
  cut_at_.reset();
  passed_over_ = 0;
  const std::size_t size = window.end - window.begin;
  load_more(size + look_ahead);
  at_ = next_psb(0, window.begin == 0 ? window.run->size() : size);
  return loaded().first(at_);
}

// Packets cannot be parsed backwards, so this looks for an OVF from which timing packets lead to the PSB.
bool SegmentReader::follows_overflow(std::size_t psb) const {
  constexpr std::size_t look_behind = 32;
  std::array<std::uint8_t, look_behind + read_slack> bytes{};
  const std::size_t size = std::min(look_behind, window_.begin + psb);
  if (psb >= size) {
    std::copy_n(&buffer_[psb - size], size, bytes.begin());
  } else {
    window_.run->read(window_.begin + psb - size, std::span(bytes).first(size));
  }
  for (std::size_t at = 0; at + 1 < size; ++at) {
    if (bytes[at] != 0x02 || bytes[at + 1] != 0xf3) continue;
    PacketReader reader(Bytes(bytes).subspan(at + 2, size - at - 2), config_->errata);
    while (reader.at != reader.end && may_be_in_header(PacketReader(reader).next().kind)) reader.next();
    if (reader.at == reader.end) return true;
  }
  return false;
}

std::optional<Segment> SegmentReader::next() {
  if (at_ >= loaded_ || window_.begin + at_ >= window_.end) return std::nullopt;
  const std::size_t start = at_;
  at_ = next_psb(start + psb_size, window_.run->size());
  Segment segment{loaded().subspan(start, at_ - start), window_.begin + start, at_ == loaded_,
                  follows_overflow(start)};
  // Zeros are PAD packets, so the trace after them would pass for the sequel of that before.
  // On Broadwell, which alone has BDM64, the kernel pads each buffer with up to 512 of them.
  const std::size_t zeros = find_zeroed(segment.bytes, fewest_zeroed + (config_->errata.bdm64 ? 512 : 0));
  if (zeros < segment.bytes.size() || passed_over_ > 0) {
    const Bytes rest = segment.bytes.subspan(zeros);
    segment.left_out = rest.size();
    segment.rest = rest.empty() ? Segment::Rest::too_long : Segment::Rest::zeroed;
    if (segment.last && passed_over_ == 0 && is_all_zeros(rest)) segment.rest = Segment::Rest::zeroed_to_end;
    mark_end(start + zeros);
    segment.bytes = segment.bytes.first(zeros);
    segment.last = true;
    return segment;
  }
  PacketReader reader(loaded().subspan(at_), config_->errata);
  Clock unused(*config_);
  segment.next = read_header(reader, unused);
  return segment;
}

}  // namespace tracedec::pt
