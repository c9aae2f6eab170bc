#include "stages/latency/tail_calls.h"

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
    if (start_of_chain(thread) < thread.kept.size()) nested.call_file = {};
    ++thread.depth;
    return next_.write(batch, nested);
  }
  end_jump(batch, thread);
  if (event.scope->is_inlined()) return next_.write(batch, event);

  thread.depth += event.exit ? -1 : 1;
  if (event.exit == Exit::jump) {
    thread.kept.push_back({event.scope, thread.depth});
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
