#include "stages/calls/shadow_stack.h"

#include <algorithm>
#include <utility>

namespace tracedec::calls {
namespace {

/// Replaces the first `count` frames.
template <typename Frames, typename Outer>
void replace_outer(Frames& frames, std::size_t count, const Outer& outer) {
  frames.erase(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(count));
  frames.insert(frames.begin(), outer.begin(), outer.end());
}

std::size_t ancestors_of(const Stack& stack) { return stack.lineage ? stack.lineage->known : 0; }

}  // namespace

void ShadowStack::write_restack(Change::Kind kind, Entry entry, Exit exit, bool in_doubt) {
  for (ShadowFrame& frame : stack_.frames) frame.is_restacked = true;
  last_restack_ = std::make_shared<Restack>(Restack{
      exit, entry, {frames().begin(), frames().end()}, stack_.lineage, ancestors_of(stack_), in_doubt});
  journal_->changes->restacks.push_back(last_restack_);
  journal_->changes->restacked_frames += depth();
  write(kind);
}

void ShadowStack::replace_top(const Scope* function, Entry entry, Exit exit) {
  ShadowFrame& frame = top();
  frame.before_jump = std::exchange(frame.function, function);
  frame.inferred = false;
  if (entry != Entry::jump) frame.calls_made = 0;
  Change& change = write(Change::Kind::replace);
  change.exit = exit;
  change.entry = entry;
  change.function = function;
}

void ShadowStack::infer_caller(const Ancestry::Caller& caller) {
  pop(Exit::ret);
  stack_.lineage->unsent.push_back(caller);
  ++stack_.lineage->known;
  stack_.frames.push_back({{.function = caller.function, .inferred = true}});
  write_restack(Change::Kind::ancestor, Entry::inferred, Exit::ret, true);
}

void ShadowStack::suspend() {
  if (depth() < 2 || frames().front().is_finished) return;
  if (fibers_->waiting.size() >= fiber_limit) {
    fibers_->waiting.pop_front();
    fibers_->may_be_more = true;
  }
  fibers_->waiting.push_back(std::move(stack_));
}

void ShadowStack::begin(const Scope* function, Entry entry, Exit exit) {
  if (exit == Exit::suspended) suspend();
  if (entry != Entry::start) fibers_->may_be_more = true;
  taken_for_ = {};
  stack_ = {{{{.function = function}}}, entry != Entry::start ? std::make_shared<Lineage>() : nullptr};
  write_restack(Change::Kind::restack, entry, exit, has_unknown_callers());
}

void ShadowStack::cut() {
  *fibers_ = {.may_be_more = true};
  if (depth() == 0) return;
  stack_ = {};
  write_restack(Change::Kind::restack, Entry::found, Exit::cut, false);
}

bool ShadowStack::resume(Place return_place) {
  const auto waits_there = [&](const Stack& fiber) {
    return fiber.frames.back().return_place == return_place;
  };
  const auto found = std::ranges::find_if(fibers_->waiting, waits_there);
  if (found == fibers_->waiting.end()) return false;
  const bool has_rivals = std::any_of(found + 1, fibers_->waiting.end(), waits_there);
  switch_to(found, found->frames.size() - 1, has_rivals);
  return true;
}

bool ShadowStack::resume_after_call(const Scope* function, std::uint8_t call_number) {
  const auto has_called = [&](const ShadowFrame& frame) { return frame.has_called(function, call_number); };
  for (auto fiber = fibers_->waiting.begin(); fiber != fibers_->waiting.end(); ++fiber) {
    const auto frame = std::find_if(fiber->frames.rbegin(), fiber->frames.rend(), has_called);
    if (frame == fiber->frames.rend()) continue;
    switch_to(fiber, fiber->frames.rend() - frame, fibers_->waiting.size() > 1);
    return true;
  }
  return false;
}

void ShadowStack::switch_to(const std::deque<Stack>::iterator& fiber, std::size_t frames_kept,
                            bool has_rivals) {
  Stack resumed = std::move(*fiber);
  fibers_->waiting.erase(fiber);
  suspend();
  taken_for_ = fibers_->may_be_more ? resumed : Stack{};
  stack_ = std::move(resumed);
  stack_.frames.resize(frames_kept);
  write_restack(Change::Kind::restack, Entry::resumed, Exit::suspended, has_rivals || fibers_->may_be_more);
}

bool ShadowStack::exchange(Place return_place) {
  for (Stack& fiber : fibers_->waiting) {
    const auto theirs = std::ranges::find(fiber.frames.rbegin(), fiber.frames.rend(), return_place,
                                          &ShadowFrame::return_place);
    if (theirs == fiber.frames.rend()) continue;
    // The function may have jumped to a return thunk.
    if (theirs->function != top().function && theirs->function != top().before_jump) continue;
    top().function = theirs->function;

    const std::size_t old_depth = depth();
    const bool is_restacked = top().is_restacked;
    std::vector<ShadowFrame> outer(fiber.frames.begin(), theirs.base());
    replace_outer(fiber.frames, outer.size(), frames());
    stack_.frames = std::move(outer);
    std::swap(stack_.lineage, fiber.lineage);
    top().is_restacked = is_restacked;
    taken_for_ = {};
    mend_restack(old_depth);
    return true;
  }
  return false;
}

bool ShadowStack::disown() {
  if (taken_for_.frames.empty() || !top().is_restacked) return false;
  fibers_->waiting.push_front(std::exchange(taken_for_, {}));
  const std::size_t old_depth = depth();
  stack_ = {{{{.function = top().function}}}, std::make_shared<Lineage>()};
  top().is_restacked = true;
  mend_restack(old_depth);
  return true;
}

/// The stack has been replaced up to its top frame. That goes for the last switch too, if there is still
/// time.
void ShadowStack::mend_restack(std::size_t old_depth) {
  if (!top().is_restacked || last_restack_->is_sealed)
    return write_restack(Change::Kind::restack, Entry::resumed, Exit::suspended, true);
  for (ShadowFrame& frame : stack_.frames) frame.is_restacked = true;
  std::vector<Frame>& shown = last_restack_->frames;
  const Scope* function = shown[old_depth - 1].function;
  replace_outer(shown, old_depth, frames());
  shown[depth() - 1].function = function;
  last_restack_->lineage = stack_.lineage;
  last_restack_->ancestors_known = ancestors_of(stack_);
}

}  // namespace tracedec::calls
