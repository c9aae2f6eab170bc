#include "formats/perf/aux_index.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::uint64_t truncated_flag = 1;
constexpr std::uint64_t overwrite_flag = 2;
constexpr std::uint64_t partial_flag = 4;
constexpr std::uint64_t collision_flag = 8;
constexpr std::uint64_t format_mask = 0xff00;
constexpr std::uint64_t unframed_format = 0x100;

/// Keeps the sum of a damaged offset and size from wrapping around.
std::uint64_t summable(std::uint64_t value) { return std::min(value, std::uint64_t{1} << 62); }

}  // namespace

bool AuxIndex::add_aux(const Record& record) {
  Cursor fields(record.body);
  const std::uint64_t begin = summable(fields.u64());
  const std::uint64_t size = summable(fields.u64());
  const std::uint64_t flags = fields.u64();
  if (!fields.ok()) return false;

  const Origin origin = events_.origin(fields.rest());
  fills_.push_back({.begin = begin,
                    .end = begin + size,
                    .record_offset = record.offset,
                    .time_ns = origin.time_ns,
                    .event_id = origin.event_id,
                    .pid = origin.pid,
                    .tid = origin.tid,
                    .cpu = origin.cpu,
                    .truncated = (flags & truncated_flag) != 0,
                    .partial = (flags & partial_flag) != 0,
                    .collision = (flags & collision_flag) != 0,
                    .unframed = (flags & format_mask) == unframed_format});
  if ((flags & overwrite_flag) != 0) overwritten_ = true;
  return true;
}

void AuxIndex::add_auxtrace(const Record& record) {
  Cursor fields(record.body);
  AuxCopy copy{.present = record.payload_present,
               .record_offset = record.offset,
               .payload_offset = record.offset + record.header.size};
  copy.padded_size = summable(fields.u64());
  copy.begin = summable(fields.u64());
  copy.reference_ticks = fields.u64();
  const std::uint32_t index = fields.u32();
  const std::int32_t tid = fields.i32();
  const std::int32_t cpu = fields.i32();

  AuxBuffer& buffer = buffers_[index];
  if (buffer.copies.empty()) {
    buffer.cpu = cpu;
    // A CPU's buffer has a tid too, but it names only the first of the threads that were traced.
    if (cpu != unknown_id) {
      index_by_cpu_.try_emplace(cpu, index);
    } else {
      buffer.tid = tid;
      index_by_tid_.try_emplace(tid, index);
    }
  }
  buffer.copies.push_back(copy);
  if (!reference_ticks_) reference_ticks_ = copy.reference_ticks;
}

void AuxIndex::add_damage(Damage damage) { damage_.push_back(std::move(damage)); }

AuxBuffer* AuxIndex::buffer_of(const AuxFill& fill) {
  if (const auto place = events_.buffer_of(fill.event_id)) {
    const auto found = buffers_.find(place->index);
    return found != buffers_.end() ? &found->second : nullptr;
  }
  if (const auto found = index_by_cpu_.find(fill.cpu); found != index_by_cpu_.end()) {
    return &buffers_[found->second];
  }
  if (const auto found = index_by_tid_.find(fill.tid); found != index_by_tid_.end()) {
    return &buffers_[found->second];
  }
  // A record that does not say whose it is can only be placed where there is no choice.
  if (buffers_.size() != 1) return nullptr;
  AuxBuffer& only = buffers_.begin()->second;
  return (only.cpu != unknown_id ? fill.cpu : fill.tid) == unknown_id ? &only : nullptr;
}

void AuxIndex::hand_out_fills(const CutRules& rules, bool cs_etm, Recording& recording) {
  for (; !fills_.empty(); fills_.pop_front()) {
    AuxFill& fill = fills_.front();
    ++recording.aux_records;
    if (fill.truncated) ++recording.aux_lost;

    const bool absent = fill.end > fill.begin && !rules.file_truncated;
    if (cs_etm && rules.ring) {
      // In a snapshot, CoreSight's records give the offset of their end.
      fill.end = std::exchange(fill.begin, fill.begin - std::min(fill.begin, fill.end - fill.begin));
    }
    if (AuxBuffer* buffer = rules.ring && !cs_etm ? nullptr : buffer_of(fill)) {
      buffer->fills.push_back(fill);
      continue;
    }
    has_stray_fills_ = true;
    if (fill.truncated || (!rules.ring && (fill.partial || absent || (cs_etm && fill.collision)))) {
      recording.losses.push_back(fill.loss(fill.record_offset));
    }
  }
}

void AuxIndex::allow_for_damage(CutRules rules, Recording& recording) {
  if (rules.ring) {
    // Each copy of a ring starts anywhere, and is joined to the one before only by its contents.
    for (const Damage& damage : damage_) recording.losses.push_back(damage.loss);
  } else if (!damage_.empty() || rules.file_truncated) {
    // A CPU may well have no trace; a thread that is followed has.
    rules.has_every_buffer = !has_stray_fills_ && (per_cpu() || events_.buffer_count() <= buffers_.size());
    const Salvage outcome = salvage(buffers_, damage_, rules);
    recording.withheld_bytes = outcome.withheld_bytes;
    std::ranges::copy(outcome.unplaced, std::back_inserter(recording.losses));
  }
}

void AuxIndex::finish(const CutRules& rules, const CsEtmRules* cs_etm, const SidebandIndex& sideband,
                      Recording& recording) {
  hand_out_fills(rules, cs_etm != nullptr, recording);
  allow_for_damage(rules, recording);
  for (auto& [index, buffer] : buffers_) {
    std::ranges::sort(buffer.fills, {}, [](const AuxFill& fill) {
      return std::tuple(fill.end, fill.begin, fill.record_offset);
    });
    if (cs_etm != nullptr) {
      add_cs_etm_streams(buffer, sideband.pid_of(buffer.tid), rules, *cs_etm, recording);
      continue;
    }
    TraceStream stream{.cpu = buffer.cpu, .runs = cut_runs(buffer, rules)};
    if (buffer.tid != unknown_id) {
      for (TraceRun& run : stream.runs) {
        run.tid = buffer.tid;
        run.pid = sideband.pid_of(buffer.tid);
      }
    }
    for (const AuxCopy& copy : buffer.copies) stream.padding += copy.present;
    stream.padding -= stream.size();
    recording.streams.push_back(std::move(stream));
  }
}

}  // namespace tracedec::perf
