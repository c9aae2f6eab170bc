#pragma once

#include "stages/call_rules.h"
#include "stages/inline_frames.h"

namespace tracedec {

/// Tells the calls of inlined functions from their loops. A call begins each time that the copy's entry
/// instruction runs, unless it has run already and every branch since has been the copy's own.
class InlinedCalls {
 public:
  /// Of one real frame.
  struct State {
    const Scope* scope = nullptr;  ///< Where its last block ended.
    std::uint64_t begun = 0;       ///< Of that scope and its parents, by depth: those whose entry has run.
  };
  struct Entry {
    const Scope* copy;
    const BlockPart* part;  ///< That has the instruction.
  };

  InlinedCalls(const BlockTable& table, Symbols& symbols, InlineFrames& frames)
      : table_(table), symbols_(symbols), frames_(frames) {}

  /// In order. Stays valid.
  std::span<const Entry> entries(BlockId id) { return facts(id).entries; }

  /// Before the block is passed.
  static bool is_loop(const State& state, const Scope& copy) {
    if ((state.begun & bit(copy)) == 0) return false;
    const Scope* scope = state.scope;
    while (scope->depth > copy.depth) scope = scope->parent;
    return scope == &copy;
  }

  void pass(State& state, BlockId id) {
    Facts& block = facts(id);
    if (block.is_cut_short && state.scope != nullptr) return;
    if (state.begun != 0 && state.scope != nullptr && block.before != state.scope) {
      block.before = state.scope;
      block.shared = shared_depths(*state.scope, *block.last);
    }
    state = {block.last, (state.begun & block.shared) | block.begun};
  }

 private:
  struct Facts {
    const Scope* last = nullptr;
    std::uint64_t begun = 0;
    const Scope* before = nullptr;  // The scope that led here last time,
    std::uint64_t shared = 0;       // and the depths at which that lies in the same copies.
    bool is_cut_short = false;
    std::vector<Entry> entries{};
  };

  static std::uint64_t bit(const Scope& scope) {
    return scope.depth < 64 ? std::uint64_t{1} << scope.depth : 0;
  }
  static std::uint64_t shared_depths(const Scope& one, const Scope& other);

  Facts& facts(BlockId id) {
    Facts& known = facts_[id];
    if (known.last == nullptr) [[unlikely]]
      learn(id, known);
    return known;
  }
  void learn(BlockId id, Facts& facts);

  const BlockTable& table_;
  Symbols& symbols_;
  InlineFrames& frames_;
  ById<Facts> facts_;
};

}  // namespace tracedec
