#include "decoders/flow_builder.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/zeros.h"

namespace tracedec {

FlowBuilder::FlowBuilder(const DecodeSetup& setup, const Window& window, Piece& piece)
    : setup_(setup), window_(window), piece_(piece), meters_(window, piece) {
  const bool follows_switches = window.run->tid == unknown_id && !window.stream->registers.contains("tid_in");
  if (setup.switch_address && follows_switches)
    switch_code_ = setup.blocks.code().space(unknown_id, 0).find(*setup.switch_address);
}

Context FlowBuilder::context_of(const Turn& turn, Moment moment) const {
  const std::int32_t owner = in_guest_ ? guest_pid : window_.stream->memory.value_or(turn.pid);
  return {turn, &setup_.blocks.code().space(owner, moment), setup_.threads.comm(turn.tid, moment),
          setup_.threads.life(turn.tid, moment)};
}

Context FlowBuilder::current_context() {
  const TraceRun& run = *window_.run;
  const Recording& recording = setup_.recording;
  // Without a conversion, the trace's time only orders the streams.
  const auto time_ns = recording.sideband.timed && recording.time_conversion ? time_ns_ : std::nullopt;
  Moment moment = time_ns ? *time_ns : run.moment(position_);
  Turn turn{run.pid, run.tid};
  if (run.tid == unknown_id) {
    turn = traced_tid_ ? Turn{setup_.threads.pid_of(*traced_tid_, moment), *traced_tid_}
                       : setup_.threads.running(window_.stream->cpu, time_ns);
  }
  if (time_ns) moment = std::max(moment, turn.since_ns);
  space_until_ = time_ns ? setup_.blocks.code().next_change(window_.stream->memory.value_or(turn.pid), moment)
                         : std::nullopt;
  return context_of(turn, moment);
}

// Time tells which switch it is, but is too coarse to tell which of the kernel's instructions came before it.
void FlowBuilder::split_at_switches() {
  if (!switch_code_) return;
  const std::uint64_t offset = switch_code_->offset_of(*setup_.switch_address);
  const std::span<const BlockId> ids = piece_.blocks.ids();
  for (std::size_t i = std::max(blocks_searched_, stretch_.first_block); i < ids.size(); ++i) {
    const Block& block = setup_.blocks[ids[i]];
    if (block.offset == offset && block.image == switch_code_->image) split_at(i);
  }
  blocks_searched_ = ids.size();
}

void FlowBuilder::split_at(std::size_t block) {
  const auto position = static_cast<std::uint32_t>(block - stretch_.first_block);
  const auto events = std::span(piece_.events).subspan(stretch_.first_event);
  const auto later = std::ranges::upper_bound(events, position, {}, &Event::position);
  std::optional<std::uint64_t> time_ns = stretch_.time_ns;
  for (const Event& event : std::span(events.begin(), later)) {
    if (event.kind == EventKind::time) time_ns = std::max(time_ns, std::optional(event.value));
  }
  const auto turns = time_ns ? setup_.threads.switch_near(window_.stream->cpu, *time_ns) : std::nullopt;
  if (!turns) return;
  const auto& [old_turn, new_turn] = *turns;
  // Both have the memory that the blocks were found in.
  const auto context_for = [&](const Turn& turn, Moment moment) {
    Context context = context_of(turn, moment);
    context.space = stretch_.context.space;
    return context;
  };

  Stretch before = stretch_;
  if (before.context.turn == new_turn) before.context = context_for(old_turn, *time_ns);
  before.end_block = block;
  before.end_event = stretch_.first_event + (later - events.begin());
  before.next_ip = *setup_.switch_address;
  before.tally = {};
  for (const BlockId id : piece_.blocks_of(before)) before.tally.add(setup_.blocks[id]);
  piece_.stretches.push_back(before);

  time_ns = std::max(*time_ns, new_turn.since_ns);
  time_ns_ = std::max(time_ns_, time_ns);
  stretch_ = {.context = context_for(new_turn, *time_ns),
              .time_ns = time_ns,
              .first_block = block,
              .first_event = before.end_event,
              .tally = {stretch_.tally.instructions - before.tally.instructions,
                        stretch_.tally.calls - before.tally.calls}};
  for (Event& event : std::span(later, events.end())) event.position -= position;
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
  split_at_switches();
  stretch_.end_block = piece_.blocks.size();
  stretch_.end_event = piece_.events.size();
  stretch_.next_ip = next_ip;
  piece_.end_time_ns = time_ns_;
  const bool has_news = std::ranges::any_of(piece_.events_of(stretch_),
                                            [](const Event& event) { return event.kind != EventKind::time; });
  if (has_news || stretch_.end_block > stretch_.first_block) piece_.stretches.push_back(stretch_);
}

void FlowBuilder::check_context(std::uint64_t next_ip) {
  split_at_switches();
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
  if (!time_events_) return;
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
  if (!expected && !may_end_in_zeros(setup_.recording, *window_.run) &&
      find_zeroed(unsynced) < unsynced.size())
    return lone_gap(find_zeroed(unsynced), GapCause::file_damaged, "the trace is zeroed here");
  if (expected ||
      std::ranges::all_of(unsynced, [&](std::uint8_t byte) { return byte == 0 || byte == padding; }))
    return;
  lone_gap(0, GapCause::bad_packet, fmt::format("trace with no {} before it", sync_name));
}

GapCause FlowBuilder::code_gap(std::uint64_t address) {
  const auto mapping = space().find(address);
  const Image* image = mapping ? &setup_.blocks.code().image(mapping->image) : nullptr;
  GapCause cause = GapCause::missing_image;
  std::string_view problem = "no mapping holds";
  if (image == nullptr && in_guest_) {
    cause = GapCause::guest;
    problem = "a virtual machine ran at";
  } else if (image != nullptr && image->bytes.empty()) {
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
