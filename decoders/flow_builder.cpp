#include "decoders/flow_builder.h"

#include <algorithm>

#include <fmt/core.h>

namespace tracedec {

FlowBuilder::FlowBuilder(const DecodeSetup& setup, const Window& window, Piece& piece)
    : setup_(setup), window_(window), piece_(piece), meters_(window, piece) {}

Context FlowBuilder::current_context() {
  const TraceRun& run = *window_.run;
  const Recording& recording = setup_.recording;
  // Without a conversion, the trace's time only orders the streams.
  const auto time_ns = recording.sideband.timed && recording.time_conversion ? time_ns_ : std::nullopt;
  Turn turn{run.pid, run.tid};
  if (run.tid == unknown_id) {
    turn = traced_tid_ ? Turn{setup_.threads.pid_of(*traced_tid_), *traced_tid_}
                       : setup_.threads.running(window_.stream->cpu, time_ns);
  }
  const Moment moment = time_ns ? std::max(*time_ns, turn.since_ns) : run.moment(position_);
  const std::int32_t owner = window_.stream->memory.value_or(turn.pid);
  const Code& code = setup_.blocks.code();
  space_until_ = time_ns ? code.next_change(owner, moment) : std::nullopt;
  return {turn, &code.space(owner, moment), setup_.threads.comm(turn.tid, moment)};
}

void FlowBuilder::open(const Context& context) {
  if (time_ns_) time_ns_ = std::max(*time_ns_, context.turn.since_ns);
  stretch_ = {.context = context,
              .time_ns = time_ns_,
              .first_block = piece_.blocks.size(),
              .first_event = piece_.events.size()};
  blocks_at_code_gap_.reset();
  stamped_ = false;
}

void FlowBuilder::begin(std::uint64_t position, std::optional<std::uint64_t> time_ns) {
  position_ = position;
  time_ns_ = time_ns;
  open(current_context());
}

void FlowBuilder::end(std::uint64_t next_ip) {
  stretch_.end_block = piece_.blocks.size();
  stretch_.end_event = piece_.events.size();
  stretch_.next_ip = next_ip;
  piece_.end_time_ns = time_ns_;
  const bool has_news = std::ranges::any_of(piece_.events_of(stretch_),
                                            [](const Event& event) { return event.kind != EventKind::time; });
  if (has_news || stretch_.end_block > stretch_.first_block) piece_.stretches.push_back(stretch_);
}

void FlowBuilder::check_context(std::uint64_t next_ip) {
  const Context context = current_context();
  if (context == stretch_.context) return;
  // Time that passed after the last block is no longer this thread's.
  const std::size_t blocks = piece_.blocks.size() - stretch_.first_block;
  while (piece_.events.size() > stretch_.first_event && piece_.events.back().kind == EventKind::time &&
         piece_.events.back().position == blocks) {
    piece_.events.pop_back();
  }
  end(next_ip);
  open(context);
}

void FlowBuilder::set_thread(std::int32_t tid, std::uint64_t next_ip) {
  traced_tid_ = tid;
  check_context(next_ip);
}

void FlowBuilder::restart() {
  meters_.note_restart();
  end(no_address);
  open(current_context());
}

void FlowBuilder::stamp(std::uint64_t ticks) {
  if (ticks == unknown_ticks) return;
  const auto& conversion = setup_.recording.time_conversion;
  const std::uint64_t time_ns = conversion ? conversion->to_ns(ticks) : ticks;
  if (std::exchange(stamped_, true)) {
    set_time(time_ns);
  } else {
    stretch_.time_ns = time_ns_ = std::max(time_ns, time_ns_.value_or(0));
  }
}

void FlowBuilder::mark_time(std::uint64_t ticks, double cycles_per_ns) {
  if (const auto& conversion = setup_.recording.time_conversion; conversion && ticks != unknown_ticks)
    meters_.mark_time(conversion->to_ns(ticks), cycles_per_ns);
}

void FlowBuilder::set_time(std::uint64_t time_ns) {
  if (time_ns_ && time_ns <= *time_ns_) return;
  time_ns_ = time_ns;
  if (!setup_.time_events) return;
  Event* last = piece_.events.size() > stretch_.first_event ? &piece_.events.back() : nullptr;
  if (last != nullptr && last->kind == EventKind::time &&
      last->position == piece_.blocks.size() - stretch_.first_block) {
    last->value = time_ns;
  } else {
    event(EventKind::time, no_address, time_ns);
  }
}

void FlowBuilder::event(EventKind kind, std::uint64_t ip, std::uint64_t value) {
  const auto position = static_cast<std::uint32_t>(piece_.blocks.size() - stretch_.first_block);
  piece_.events.push_back({kind, position, ip, value});
}

void FlowBuilder::gap(GapCause cause, std::uint64_t reached_ip, std::string detail) {
  meters_.pause();
  event(EventKind::gap, reached_ip, piece_.gaps.size());
  piece_.gaps.push_back({.cause = cause,
                         .offset = window_.run->input_offset(position_),
                         .time_ns = setup_.recording.time_conversion ? time_ns_ : std::nullopt,
                         .detail = std::move(detail)});
}

void FlowBuilder::lone_gap(std::uint64_t position, GapCause cause, std::string detail) {
  begin(position, time_ns_);
  gap(cause, no_address, std::move(detail));
  end(no_address);
}

void FlowBuilder::pass_over_unsynced(Bytes unsynced, std::string_view sync_name, std::uint8_t padding) {
  piece_.skipped_bytes += unsynced.size();
  const bool expected = window_.run->starts_anywhere && unsynced.size() < window_.run->size();
  if (expected ||
      std::ranges::all_of(unsynced, [&](std::uint8_t byte) { return byte == 0 || byte == padding; }))
    return;
  lone_gap(0, GapCause::bad_packet, fmt::format("trace with no {} before it", sync_name));
}

GapCause FlowBuilder::code_gap(std::uint64_t address) {
  const Mapping* mapping = space().find(address);
  const Image* image = mapping != nullptr ? &setup_.blocks.code().image(mapping->image) : nullptr;
  GapCause cause = GapCause::missing_image;
  std::string_view problem = "no mapping holds";
  if (image != nullptr && image->bytes.empty()) {
    cause = image->cause_if_absent;
    problem = "no code for";
    piece_.missing_images.insert(mapping->image);
  } else if (image != nullptr) {
    cause = GapCause::code_mismatch;
    problem = "no valid instruction at";
  }
  meters_.pause();
  // A stay in missing code is one gap, however many of its addresses the trace shows.
  if (blocks_at_code_gap_ == piece_.blocks.size() && piece_.gaps.back().cause == cause) return cause;
  blocks_at_code_gap_ = piece_.blocks.size();
  gap(cause, address,
      fmt::format("{} {:x}{}{}", problem, address, image != nullptr ? " in " : "",
                  image != nullptr ? image->path : ""));
  return cause;
}

}  // namespace tracedec
