#include "formats/lttng/scribe.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "formats/text/text.h"

namespace tracedec::lttng {

using Record = Journal::Record;

void Scribe::flush() {
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(unwritten_.data()),
                    unwritten_.size() * sizeof(Record));
  if (!error_) error_ = journal_.records->append(bytes);
  unwritten_.clear();
}

void Scribe::write(const Record& record) {
  if (unwritten_.size() == 8192) flush();
  unwritten_.push_back(record);
  ++journal_.streams.back().end;
  now_.written_ns = record.time_ns;
  now_.ends_in_fast_exit = record.kind == Record::Kind::exit && record.function == 0;
}

std::size_t Scribe::add_loss(std::uint64_t from_ns, std::uint64_t until_ns) {
  from_ns = std::max(from_ns, now_.written_ns);
  write({from_ns, 0, 0, static_cast<std::uint32_t>(journal_.losses.size()), Record::Kind::loss});
  journal_.losses.push_back({std::max(until_ns, from_ns + 1)});
  return journal_.losses.size() - 1;
}

void Scribe::add_gap(std::size_t loss, GapCause cause, std::uint64_t offset, std::string_view what) {
  journal_.losses[loss].gap = Gap{.cause = cause,
                                  .offset = offset,
                                  .cpu = known(journal_.streams.back().cpu),
                                  .detail = fmt::format("{}: {}", file_, what)};
}

void Scribe::begin_stream(std::uint32_t channel, std::int32_t cpu, std::int32_t pid) {
  const std::uint64_t first = journal_.streams.empty() ? 0 : journal_.streams.back().end;
  journal_.streams.push_back({channel, cpu, first, first});
  if (journal_.has_calls.size() <= channel) journal_.has_calls.resize(channel + 1);
  now_ = {pid};
}

void Scribe::begin_packet(const Packet& packet, std::uint64_t time_ns) {
  const std::optional<Packet> before = std::exchange(now_.packet, packet);
  const std::uint64_t number = packet.number.value_or(0);
  const std::uint64_t expected = before ? before->number.value_or(0) + 1 : 0;
  journal_.first_ns = std::min(journal_.first_ns, time_ns);
  now_.closed_ns = std::min(now_.closed_ns, time_ns);
  if (const auto damage = std::exchange(now_.open_loss, std::nullopt)) {
    journal_.losses[*damage].until_ns = time_ns;
  } else if (number > expected) {
    // What precedes a snapshot or a rotation's chunk is no gap, but other streams may reach further back.
    const std::size_t loss = add_loss(now_.closed_ns, time_ns);
    if (before)
      add_gap(loss, GapCause::events_discarded, packet.offset,
              fmt::format("lost {}", text::counted(number - expected, "packet")));
  }
  const std::uint64_t earlier = before ? before->discarded : 0;
  now_.has_discarded = packet.discarded > earlier;
  now_.discarded = now_.has_discarded && (before || number == 0) ? packet.discarded - earlier : 0;
  now_.has_events = now_.ends_in_fast_exit = false;
  now_.loss_before.reset();
  if (!before) now_.closed_ns = time_ns;
  now_.whole_ns = std::max(now_.written_ns, time_ns);
}

void Scribe::add_call(const Event& event, std::string_view comm) {
  const std::uint32_t channel = journal_.streams.back().channel;
  const auto is_its = [&](const Journal::Task& task) {
    return task.tid == event.tid && task.pid == event.pid && task.pthread == event.pthread &&
           task.channel == channel && task.comm == comm;
  };
  if (journal_.tasks.empty() || !is_its(journal_.tasks[last_task_])) {
    const auto [entry, is_new] =
        task_indexes_.try_emplace({channel, event.pid, event.tid, event.pthread, std::string(comm)},
                                  static_cast<std::uint32_t>(journal_.tasks.size()));
    if (is_new) journal_.tasks.push_back(entry->first);
    last_task_ = entry->second;
    journal_.has_calls[channel] = true;
  }
  if (event.address != 0) functions_.insert(event.address);
  write({event.time_ns, event.address, event.call_site, last_task_,
         event.kind == Event::Kind::entry ? Record::Kind::entry : Record::Kind::exit});
}

bool Scribe::add(const Event& event, std::string_view text) {
  if (event.time_ns < now_.whole_ns) return false;
  if (!std::exchange(now_.has_events, true) && now_.has_discarded && event.time_ns > now_.closed_ns) {
    now_.loss_before = add_loss(now_.closed_ns, event.time_ns);
    now_.loss_before_ns = event.time_ns - now_.closed_ns;
  }
  now_.whole_ns = event.time_ns;
  if (event.kind == Event::Kind::other) return true;
  Event completed = event;
  if (event.pid == unknown_id) completed.pid = now_.pid;
  if (event.kind == Event::Kind::entry || event.kind == Event::Kind::exit)
    add_call(completed, text);
  else
    image_events_.push_back({completed, std::string(text)});
  return true;
}

/// A packet counts what was discarded since the one before it ended. LTTng discards when it has no packet to
/// go on with: before this one's first event, or after its last.
void Scribe::account_for_discarded(std::uint64_t end_ns) {
  if (!std::exchange(now_.has_discarded, false) || !now_.packet) return;
  if (now_.ends_in_fast_exit) {
    // It is smaller than an entry, so it may have found room after its own entry was discarded.
    unwritten_.pop_back();
    --journal_.streams.back().end;
  }
  const std::uint64_t from_ns = now_.has_events ? now_.whole_ns : now_.closed_ns;
  std::size_t loss = add_loss(from_ns, end_ns);
  if (now_.loss_before && from_ns + now_.loss_before_ns > end_ns) loss = *now_.loss_before;
  journal_.losses[loss].discarded_events = now_.discarded;
  add_gap(loss, GapCause::events_discarded, now_.packet->offset,
          now_.discarded > 0 ? fmt::format("discarded {}", text::counted(now_.discarded, "event"))
                             : "may have discarded events");
}

void Scribe::end_packet(std::uint64_t time_ns) {
  account_for_discarded(time_ns);
  now_.closed_ns = time_ns;
}

void Scribe::add_damage(const Damage& damage) {
  account_for_discarded(now_.whole_ns);
  if (now_.open_loss) return;
  now_.open_loss = add_loss(now_.whole_ns, never);
  add_gap(*now_.open_loss, damage.cause, damage.offset,
          damage.cause == GapCause::file_truncated ? "ends early" : "is damaged");
}

Result<Journal> Scribe::finish() {
  flush();
  if (error_) return *error_;
  journal_.functions.assign(functions_.begin(), functions_.end());
  std::ranges::sort(journal_.functions);
  journal_.images = Images(std::move(image_events_));
  return std::move(journal_);
}

}  // namespace tracedec::lttng
