#include "formats/perf/salvage.h"

#include <algorithm>
#include <array>
#include <functional>

namespace tracedec::perf {
namespace {

constexpr std::uint64_t frame_size = 16;
constexpr std::uint64_t no_end = std::uint64_t{1} << 63;

std::uint64_t padded(std::uint64_t size) {
  return (size + aux_alignment - 1) / aux_alignment * aux_alignment;
}

/// [begin, end) of a buffer.
struct Span {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  const TraceLoss* damage = nullptr;
};

struct Breaks {
  std::vector<Span> spans{};
  std::uint64_t file_offset = 0;  ///< The copies before it have been looked at.
};

template <typename Records>
auto first_after(Records& records, std::uint64_t file_offset) {
  return std::ranges::lower_bound(records, file_offset, {}, &Records::value_type::record_offset);
}

/// What the buffer's copies lack around the damage, as far as the records tell.
Span uncopied(const AuxBuffer& buffer, const Damage& damage) {
  const auto next = first_after(buffer.copies, damage.begin());
  Span hole{.end = no_end};
  if (next != buffer.copies.begin()) hole.begin = next[-1].begin + next[-1].padded_size;
  if (next != buffer.copies.end()) hole.end = next->begin;
  return hole;
}

/// What the buffer's fills lack around it.
Span unannounced(const AuxBuffer& buffer, const Damage& damage) {
  const auto next = first_after(buffer.fills, damage.begin());
  return {next != buffer.fills.begin() ? next[-1].end : 0, next != buffer.fills.end() ? next->begin : no_end,
          &damage.loss};
}

/// The first byte that may be a payload's: past its record, and past zeros.
std::uint64_t start_of_remains(const File& file, const Damage& damage) {
  std::array<std::uint8_t, 4096> bytes{};
  std::uint64_t position = damage.begin() + auxtrace_record_size;
  while (position < damage.end) {
    const auto part = std::span(bytes).first(file.read(position, bytes));
    const auto found = std::ranges::find_if(part, [](std::uint8_t byte) { return byte != 0; });
    position += found - part.begin();
    if (found != part.end() || part.empty()) break;
  }
  return std::min(position, damage.end);
}

/// The buffer whose copy ends where records begin again, if no other's can.
AuxBuffer* owner_of_remains(AuxBuffers& buffers, const Damage& damage, const File& file) {
  if (buffers.size() == 1 && buffers.begin()->second.cpu == unknown_id) return &buffers.begin()->second;
  AuxBuffer* owner = nullptr;
  for (auto& [index, buffer] : buffers) {
    const Span hole = uncopied(buffer, damage);
    const std::uint64_t announced = buffer.fills.empty() ? 0 : buffer.fills.back().end;
    if ((hole.end == no_end ? announced : hole.end) <= hole.begin) continue;
    if (owner != nullptr) return nullptr;
    owner = &buffer;
  }
  if (owner == nullptr) return nullptr;
  const Span hole = uncopied(*owner, damage);
  const std::uint64_t lacking = (hole.end == no_end ? owner->fills.back().end : hole.end) - hole.begin;
  const std::uint64_t size = damage.end - damage.begin();
  // If its copy could lie wholly in the zeros, the remains may be of a buffer that left no other sign.
  const std::uint64_t destroyed = start_of_remains(file, damage) - damage.begin();
  return lacking >= size / 2 && lacking <= size && lacking + auxtrace_record_size > destroyed ? owner
                                                                                              : nullptr;
}

/// Returns what stays lost of the copy.
std::optional<Span> adopt_remains(AuxBuffer& buffer, const Damage& damage, const File& file) {
  Span hole = uncopied(buffer, damage);
  if (hole.end <= hole.begin) return std::nullopt;
  std::uint64_t size = damage.end - start_of_remains(file, damage);
  if (hole.end == no_end) {
    // With no copy after it, only fills can tell where it ends. If they are lost too, it lies past them.
    const std::uint64_t announced = std::max(hole.begin, unannounced(buffer, damage).begin);
    hole.end = announced - hole.begin >= size / 2 && announced - hole.begin < damage.end - damage.begin()
                   ? announced
                   : announced + size + aux_alignment;
  }
  // The copy before ends in up to 7 bytes of padding, which hide where this one began. The fills tell.
  const auto last_fill = std::ranges::upper_bound(buffer.fills, hole.begin, {}, &AuxFill::end);
  if (last_fill != buffer.fills.begin() && hole.begin - last_fill[-1].end < aux_alignment)
    hole.begin = last_fill[-1].end;
  const std::uint64_t padded_end = hole.begin + padded(hole.end - hole.begin);
  size = std::min(size, padded_end - hole.begin) / frame_size * frame_size;
  if (size == 0) return std::nullopt;
  buffer.copies.insert(first_after(buffer.copies, damage.begin()), {.begin = padded_end - size,
                                                                    .padded_size = size,
                                                                    .present = size,
                                                                    .record_offset = damage.begin(),
                                                                    .payload_offset = damage.end - size});
  return Span{hole.begin, padded_end - size, &damage.loss};
}

/// Zeros that reach a record may have begun in the payload before it.
std::optional<Span> zeroed_end(const AuxBuffer& buffer, const Damage& damage, const File& file) {
  const auto next = first_after(buffer.copies, damage.begin());
  if (next == buffer.copies.begin()) return std::nullopt;
  const AuxCopy& copy = next[-1];
  if (copy.payload_offset + copy.present != damage.begin()) return std::nullopt;
  // From the record's first byte backwards.
  std::uint64_t sound = copy.present + 1;
  for (std::array<std::uint8_t, 4096> bytes{}; sound > 0;) {
    const auto tail = std::span(bytes).first(std::min<std::uint64_t>(bytes.size(), sound));
    file.read(copy.payload_offset + sound - tail.size(), tail);
    const auto last = std::ranges::find_if(tail.rbegin(), tail.rend(), std::identity());
    sound -= last - tail.rbegin();
    if (last != tail.rend()) break;
  }
  if (sound >= copy.present) return std::nullopt;
  sound -= sound % frame_size;
  return Span{copy.begin + sound, copy.begin + copy.present, &damage.loss};
}

/// Where damage may have cost a buffer trace, word of a loss, or the switches between its threads.
void find_breaks(const AuxBuffer& buffer, const Damage& damage, const CutRules& rules, bool has_fills,
                 Breaks& breaks) {
  Span hole = uncopied(buffer, damage);
  hole.damage = &damage.loss;
  const Span unknown = has_fills ? unannounced(buffer, damage) : Span{};
  if (hole.end == no_end) hole.end = std::max(hole.begin, unannounced(buffer, damage).begin);
  if (hole.end > hole.begin) breaks.spans.push_back(hole);

  if (buffer.cpu != unknown_id && !rules.names_threads) {
    const auto next = first_after(buffer.fills, damage.begin());
    if (has_fills)
      breaks.spans.push_back({unknown.begin, next != buffer.fills.end() ? next->end : no_end, &damage.loss});
    return;
  }
  // A buffer that ran full stayed so until it was copied.
  auto copy = first_after(buffer.copies, std::max(damage.begin(), breaks.file_offset));
  for (; copy != buffer.copies.end() && copy->begin <= unknown.end; ++copy) {
    if (copy->begin > unknown.begin) breaks.spans.push_back({copy->begin, copy->begin, &damage.loss});
    breaks.file_offset = copy->record_offset + 1;
  }
}

std::vector<Span> merged(std::vector<Span> spans) {
  std::ranges::stable_sort(spans, {}, &Span::begin);
  std::vector<Span> apart;
  for (const Span& span : spans) {
    if (span.end < span.begin) continue;
    if (!apart.empty() && span.begin < apart.back().end + aux_alignment) {
      apart.back().end = std::max(apart.back().end, span.end);
    } else {
      apart.push_back(span);
    }
  }
  return apart;
}

/// Returns how many bytes went. What is left of a copy keeps its alignment, so a span may grow.
std::uint64_t cut_copies(std::vector<AuxCopy>& copies, std::vector<Span>& spans) {
  std::uint64_t removed = 0;
  std::vector<AuxCopy> kept;
  for (AuxCopy rest : copies) {
    auto span = std::ranges::upper_bound(spans, rest.begin, {}, &Span::end);
    // The last 7 bytes may be padding.
    for (; span != spans.end() && span->begin + aux_alignment <= rest.begin + rest.present; ++span) {
      if (span->end <= std::max(span->begin, rest.begin)) continue;
      const std::uint64_t before = span->begin - std::min(span->begin, rest.begin);
      const std::uint64_t upto = std::min(padded(span->end - rest.begin), rest.present);
      if (before > 0) {
        kept.push_back(rest);
        kept.back().present = kept.back().padded_size = before;
      }
      removed += upto - before;
      rest.begin += upto;
      rest.payload_offset += upto;
      rest.present -= upto;
      rest.padded_size -= std::min(upto, rest.padded_size);
      if (rest.present > 0) span->end = rest.begin;
    }
    if (rest.present > 0) kept.push_back(rest);
  }
  if (kept.empty()) kept.push_back({.payload_offset = copies.front().payload_offset});
  copies = std::move(kept);
  return removed;
}

/// Of the fills within a span, only the flags stay.
void cut_fills(std::vector<AuxFill>& fills, const std::vector<Span>& spans) {
  for (AuxFill& fill : fills) {
    const auto span = std::ranges::upper_bound(spans, fill.begin, {}, &Span::end);
    if (span == spans.end() || span->begin >= fill.end || span->begin == span->end) continue;
    if (span->end < fill.end) {
      fill.begin = span->end;
    } else if (span->begin > fill.begin) {
      fill.end = span->begin;
    } else {
      fill.begin = fill.end = span->end;
    }
  }
  for (const Span& span : spans) {
    if (span.damage != nullptr)
      fills.push_back({.begin = span.begin, .end = span.end, .damage = span.damage});
  }
}

}  // namespace

Salvage salvage(AuxBuffers& buffers, std::span<const Damage> damage, const CutRules& rules) {
  const bool has_fills =
      std::ranges::any_of(buffers, [](const auto& entry) { return !entry.second.fills.empty(); });
  std::map<const AuxBuffer*, Breaks> breaks;
  for (const Damage& each : damage) {
    for (const auto& [index, buffer] : buffers) {
      if (const auto zeroed = zeroed_end(buffer, each, *rules.file)) breaks[&buffer].spans.push_back(*zeroed);
    }
    if (AuxBuffer* owner = rules.has_every_buffer ? owner_of_remains(buffers, each, *rules.file) : nullptr) {
      if (const auto lost = adopt_remains(*owner, each, *rules.file)) breaks[owner].spans.push_back(*lost);
    }
    for (const auto& [index, buffer] : buffers) find_breaks(buffer, each, rules, has_fills, breaks[&buffer]);
  }

  Salvage outcome;
  std::vector<bool> is_placed(damage.size());
  for (auto& [index, buffer] : buffers) {
    std::vector<Span>& spans = breaks[&buffer].spans;
    // The kernel announces trace before perf can copy it. So the mappings and switches of a copy that is
    // not announced came later in the file, in the part that is lost.
    const bool lacks_last_fills =
        !damage.empty() && first_after(buffer.fills, damage.back().begin()) == buffer.fills.end();
    if (rules.file_truncated && has_fills && !lacks_last_fills)
      spans.push_back({buffer.fills.empty() ? 0 : buffer.fills.back().end, no_end});
    spans = merged(std::move(spans));
    outcome.withheld_bytes += cut_copies(buffer.copies, spans);
    cut_fills(buffer.fills, spans);
    for (const Span& span : spans) {
      if (span.damage == nullptr) continue;
      is_placed[std::ranges::lower_bound(damage, span.damage->input_offset, {}, &Damage::begin) -
                damage.begin()] = true;
    }
  }
  for (std::size_t i = 0; i < damage.size(); ++i) {
    if (!is_placed[i]) outcome.unplaced.push_back(damage[i].loss);
  }
  return outcome;
}

}  // namespace tracedec::perf
