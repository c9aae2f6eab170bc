#include "pipeline/holes.h"

#include <algorithm>
#include <set>

namespace tracedec {
namespace {

constexpr Moment for_ever = ~Moment{0};

/// Not a full buffer or an overflow: each of those is one gap, as the recording counts them.
bool is_damage(GapCause cause) {
  return cause == GapCause::file_truncated || cause == GapCause::file_damaged ||
         cause == GapCause::bad_packet || cause == GapCause::over_limit;
}

}  // namespace

Holes::Holes(const SessionState& session) : session_(session) {
  for (const auto& [cpu, from, to, loss] : session.recording.blind_times)
    blind_[cpu].push_back({from, to, loss.cause, loss.input_offset});
  for (const TraceStream& stream : session.recording.streams) {
    const auto is_of_another = [&](const TraceRun& run) {
      return run.tid == unknown_id || run.tid != stream.runs.front().tid;
    };
    streams_.push_back({.is_shared = stream.cpu != unknown_id &&
                                     (!blind_.empty() || std::ranges::any_of(stream.runs, is_of_another)),
                        .is_ring = !stream.registers.contains("tid_in") &&
                                   std::ranges::all_of(stream.runs, &TraceRun::starts_anywhere)});
  }
}

const std::vector<Holes::Visit>& Holes::visits_of(std::int32_t tid) {
  if (visits_) return (*visits_)[tid];
  visits_.emplace();
  std::set<std::int32_t> cpus;
  for (const SwitchRecord& record : session_.recording.sideband.switches) cpus.insert(record.cpu);
  for (const std::int32_t cpu : cpus) {
    std::vector<Turn> turns;
    session_.threads->times_of(cpu, [&](const Turn& turn) {
      turns.push_back(turn);
      return false;
    });
    for (std::size_t i = 0; i < turns.size(); ++i) {
      (*visits_)[turns[i].tid].push_back(
          {turns[i].since_ns, i + 1 < turns.size() ? turns[i + 1].since_ns : for_ever, cpu});
    }
  }
  for (auto& [thread, visits] : *visits_) std::ranges::stable_sort(visits, {}, &Visit::since_ns);
  return (*visits_)[tid];
}

const Holes::Blindness* Holes::blindness_within(std::int32_t cpu, Moment from, Moment to) const {
  const auto found = blind_.find(cpu);
  if (found == blind_.end()) return nullptr;
  const auto first =
      std::ranges::partition_point(found->second, [&](const Blindness& each) { return each.to <= from; });
  return first != found->second.end() && first->from <= to ? &*first : nullptr;
}

const Holes::Blindness* Holes::find_hole(const Sighting& last, const Sighting& now) {
  if (const Blindness* unknown = blindness_within(unknown_id, last.moment, now.moment)) return unknown;
  const std::vector<Visit>& visits = visits_of(now.turn.tid);
  if (visits.empty()) {
    for (const auto& [cpu, times] : blind_) {
      if (const Blindness* found = blindness_within(cpu, last.moment, now.moment)) return found;
    }
  }
  // The last of them is the present one.
  auto visit = std::ranges::upper_bound(visits, last.moment, {}, &Visit::since_ns);
  for (; visits.end() - visit > 1 && visit[1].since_ns <= now.moment; ++visit) {
    if (const Blindness* found = blindness_within(visit->cpu, visit->since_ns, visit->until_ns)) return found;
  }
  // Its start may be lost too.
  const std::int32_t cpu = session_.recording.streams[now.stream].cpu;
  return streams_[now.stream].is_blind ? &blind_[cpu].back() : nullptr;
}

void Holes::note_gaps(const Slice& slice, Stream& stream) {
  for (const Event& event : slice.events()) {
    if (event.kind != EventKind::gap || slice.position(event) < slice.blocks().size()) continue;
    const Gap& gap = slice.piece->gaps[event.value];
    if (!is_damage(gap.cause) || std::exchange(stream.is_blind, true)) continue;
    blind_[slice.cpu].push_back({stream.last.moment, for_ever, gap.cause, gap.offset});
  }
}

bool Holes::is_ownerless(const Slice& slice) const {
  if (blind_.empty() || !has_time_ || slice.stream >= streams_.size() || !streams_[slice.stream].is_ring)
    return false;
  const Moment moment = slice.stretch.time_ns.value_or(0);
  const Blindness* blindness = blindness_within(unknown_id, moment, moment);
  return blindness != nullptr && blindness->cause != GapCause::file_truncated;
}

std::optional<Gap> Holes::before(const Slice& slice) {
  if (slice.stream >= streams_.size() || !streams_[slice.stream].is_shared) return std::nullopt;
  Stream& stream = streams_[slice.stream];
  std::optional<Gap> gap;
  if (is_ownerless(slice)) {
    stream.has_passed_over = true;
  } else if (!slice.blocks().empty()) {
    const Turn& turn = slice.stretch.context.turn;
    const Sighting now{slice.stream, has_time_ ? slice.stretch.time_ns.value_or(0) : slice.collected,
                       slice.collected, turn};
    Sighting& last = threads_[turn.tid];
    const bool has_stayed = last.stream == now.stream && stream.last.turn == turn && last.run == now.run &&
                            !stream.has_passed_over;
    stream.has_passed_over = false;
    const Blindness* hole = blind_.empty() || has_stayed || turn.tid <= 0 ? nullptr : find_hole(last, now);
    if (hole != nullptr) {
      gap = {.cause = hole->cause,
             .offset = hole->offset,
             .time_ns = has_time_ ? slice.stretch.time_ns : std::nullopt,
             .detail = "the thread may have run in trace that is lost"};
    }
    if (std::exchange(stream.is_blind, false)) blind_[slice.cpu].back().to = now.moment;
    stream.last = last = now;
  }
  note_gaps(slice, stream);
  return gap;
}

}  // namespace tracedec
