#include "formats/perf/cs_etm_units.h"

#include <algorithm>
#include <utility>

#include "formats/cursor.h"

namespace tracedec::perf {

bool TraceUnits::add_id(const Record& record) {
  Cursor fields(record.body);
  const std::uint64_t word = fields.u64();
  const Origin origin = events_.origin(fields.rest());
  Claim claim{.cpu = origin.cpu, .trace_id = static_cast<std::uint8_t>(word & 0x7f)};
  if (const auto place = events_.buffer_of(origin.event_id); place && claim.cpu == unknown_id) {
    claim.cpu = place->cpu;
  }
  const std::uint64_t major_version = word >> 60;
  const std::uint64_t minor_version = word >> 56 & 0xf;
  if (!fields.ok() || major_version != 0) return false;
  if (minor_version >= 1) claim.sink = static_cast<std::uint32_t>(word >> 8);
  if (std::ranges::count(claims_, claim) == 0) claims_.push_back(claim);
  return true;
}

void TraceUnits::set_units(std::vector<TraceStream> units) {
  units_ = std::move(units);
  // A kernel that announces IDs hands them out as it likes, whatever the header says.
  if (!claims_.empty()) return;
  for (const TraceStream& unit : units_) claims_.push_back({unit.cpu, unit.trace_id.value_or(0)});
}

const TraceStream* TraceUnits::of_cpu(std::int32_t cpu) const {
  const auto unit = cpu == unknown_id ? units_.begin() : std::ranges::find(units_, cpu, &TraceStream::cpu);
  return unit != units_.end() ? &*unit : nullptr;
}

const TraceStream* TraceUnits::with_id(std::uint8_t trace_id, std::int32_t cpu) const {
  const auto own = std::ranges::find(claims_, cpu, &Claim::cpu);
  const Claim* writer = nullptr;
  for (const Claim& claim : claims_) {
    if (claim.trace_id != trace_id) continue;
    if (claim.cpu == cpu) return of_cpu(cpu);
    if (writer == nullptr && (own == claims_.end() || claim.sink == own->sink)) writer = &claim;
  }
  return writer != nullptr ? of_cpu(writer->cpu) : nullptr;
}

}  // namespace tracedec::perf
