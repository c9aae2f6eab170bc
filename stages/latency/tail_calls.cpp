#include "stages/latency/tail_calls.h"

#include "stages/call_rules.h"

namespace tracedec {

std::size_t TailCallNester::start_of_chain(const Thread& thread) {
  std::size_t first = thread.kept.size();
  while (first > 0 && thread.kept[first - 1].depth == thread.depth) --first;
  return first;
}

void TailCallNester::release(const Batch& batch, Thread& thread, std::size_t first, const FrameEvent& like) {
  for (; thread.kept.size() > first; thread.kept.pop_back()) {
    next_.write(batch, FrameEvent{.scope = thread.kept.back().scope,
                                  .exit = like.exit,
                                  .time_ns = like.time_ns,
                                  .totals = like.totals});
  }
}

void TailCallNester::end_jump(const Batch& batch, Thread& thread) {
  if (!thread.jump) return;
  release(batch, thread, start_of_chain(thread), *thread.jump);
  thread.jump.reset();
}

void TailCallNester::write(const Batch& batch, const FrameEvent& event) {
  Thread& thread = threads_[batch.thread];
  const bool takes_place = thread.jump && !event.exit && event.totals == thread.jump->totals &&
                           (event.entry == Entry::tail_call || event.entry == Entry::jump);
  if (takes_place) {
    std::size_t same = start_of_chain(thread);
    while (same < thread.kept.size() && thread.kept[same].scope != event.scope) ++same;
    release(batch, thread, same, *thread.jump);
    thread.jump.reset();
    FrameEvent nested = event;
    if (start_of_chain(thread) < thread.kept.size()) {
      nested.call_file = {};
      nested.continues_call = continues_call(*thread.kept.back().scope, *event.scope, true);
    }
    ++thread.depth;
    return next_.write(batch, nested);
  }
  end_jump(batch, thread);
  if (event.scope->is_inlined()) {
    // A filter may hide its real frame.
    const bool holds_jump = event.exit == Exit::jump && event.depth > event.scope->depth;
    return holds_jump ? thread.jumping.push_back(event.scope) : next_.write(batch, event);
  }

  thread.depth += event.exit ? -1 : 1;
  if (event.exit == Exit::jump) {
    thread.kept.push_back({event.scope, thread.depth});
    for (; !thread.jumping.empty(); thread.jumping.pop_back())
      thread.kept.push_back({thread.jumping.back(), thread.depth});
    thread.jump = event;
    return;
  }
  next_.write(batch, event);
  if (event.exit) release(batch, thread, start_of_chain(thread), event);
}

void TailCallNester::write(const Batch& batch, const Gap& gap) {
  end_jump(batch, threads_[batch.thread]);
  next_.write(batch, gap);
}

void TailCallNester::begin_inlined_call(const Batch& batch, const FrameEvent& event) {
  end_jump(batch, threads_[batch.thread]);
  next_.begin_inlined_call(batch, event);
}

void TailCallNester::finish() {
  for (std::uint32_t index = 0; index < threads_.size(); ++index)
    end_jump({.thread = index}, threads_[index]);
}

}  // namespace tracedec
