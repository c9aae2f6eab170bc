#include "decoders/coresight/etm4/speculation.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace tracedec::etm4 {
namespace {

/// What is true whether or not the flow around it happened.
bool outlives_cancel(Kind kind) {
  return kind == Kind::timestamp || kind == Kind::cycle_count || kind == Kind::instrumentation ||
         kind == Kind::trace_info;
}

}  // namespace

bool Speculation::is_p0(const Packet& element) const {
  switch (element.kind) {
    case Kind::atoms:
    case Kind::source_address:
    case Kind::q:
    case Kind::exception:
    case Kind::transaction_fail:
    case Kind::function_return: return true;
    case Kind::exception_return: return config_.exception_return_is_p0;
    case Kind::transaction_start: return config_.transaction_start_is_p0;
    default: return false;
  }
}

void Speculation::hold(const Packet& element, std::uint64_t position) {
  // Nothing can cancel what has no uncommitted element before it.
  if (held_.empty() && unseen_ == 0 && !is_p0(element)) return receive_(element, position);
  held_.push_back({element, position, is_p0(element)});
  if (held_.back().is_p0) ++depth_;
}

bool Speculation::commit(std::uint64_t count) {
  const std::uint64_t unseen = std::min(count, unseen_);
  unseen_ -= unseen;
  count -= unseen;
  if (count > depth_) return false;
  depth_ -= count;
  // The address after the last committed branch may yet be replaced, so it stays.
  for (; count > 0; held_.pop_front()) {
    if (held_.front().is_p0) --count;
    receive_(held_.front().element, held_.front().position);
  }
  return true;
}

bool Speculation::cancel(std::uint64_t count) {
  if (count > depth_ + unseen_) return false;
  std::vector<Held> kept;
  for (; count > 0 && !held_.empty(); held_.pop_back()) {
    if (outlives_cancel(held_.back().element.kind)) kept.push_back(held_.back());
    if (!held_.back().is_p0) continue;
    --count;
    --depth_;
  }
  unseen_ -= count;
  held_.insert(held_.end(), kept.rbegin(), kept.rend());
  return true;
}

bool Speculation::mispredict() {
  for (std::size_t i = held_.size(); i-- > 0;) {
    Packet& element = held_[i].element;
    if (element.kind == Kind::atoms) {
      element.atoms.bits ^= 1;
      return true;
    }
    // Where the branch was thought to lead.
    if (element.kind == Kind::address) element.kind = Kind::context;
  }
  return unseen_ > 0;
}

bool Speculation::add(const Packet& element, std::uint64_t position) {
  for (unsigned i = 0; i < element.atoms.count; ++i)
    hold({.kind = Kind::atoms, .atoms = {element.atoms.bits >> i & 1, 1}}, position);
  bool resolved = true;
  switch (element.kind) {
    case Kind::atoms:
    case Kind::ignore:
    case Kind::sync: break;
    case Kind::commit: resolved = commit(element.count); break;
    case Kind::cancel:
    case Kind::mispredict: resolved = cancel(element.count) && (!element.flag || mispredict()); break;
    case Kind::overflow:
    case Kind::discard:
      discard();
      receive_(element, position);
      break;
    case Kind::cycle_count:
      resolved = commit(element.count);
      // It counts up to the last commit, so it goes ahead of what is still open.
      if (depth_ > 0 && unseen_ == 0) {
        receive_(element, position);
      } else {
        hold(element, position);
      }
      break;
    case Kind::trace_info:
      if (!std::exchange(started_, true)) unseen_ = element.count;
      hold(element, position);
      break;
    default: hold(element, position);
  }
  // The trace unit never has more uncommitted, so the oldest must have happened.
  return resolved && (depth_ + unseen_ <= config_.speculation_depth ||
                      commit(depth_ + unseen_ - config_.speculation_depth));
}

void Speculation::discard() {
  bool certain = unseen_ == 0;
  for (const Held& held : held_) {
    certain = certain && !held.is_p0;
    if (certain || outlives_cancel(held.element.kind)) receive_(held.element, held.position);
  }
  held_.clear();
  depth_ = unseen_ = 0;
  started_ = false;
}

}  // namespace tracedec::etm4
