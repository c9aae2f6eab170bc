#pragma once

#include <optional>

#include "stages/calls/shadow_stack.h"

namespace tracedec::calls {

/// Works out from one thread's flow what happens to its stack. docs/call-stacks.md gives the rules.
class Tracker {
 public:
  Tracker(Landmarks& landmarks, Fibers& fibers, bool keeps_return_places = false)
      : landmarks_(landmarks),
        journal_{.keeps_return_places = keeps_return_places},
        stack_(journal_, fibers) {}
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;

  /// Adds the batch's changes.
  void track(const Batch& batch, bool after_hole, Changes& changes);

  bool was_too_deep() const { return was_too_deep_; }

 private:
  /// The flow has left a place other than by a branch that can be followed.
  struct Absence {
    enum class Kind : std::uint8_t {
      interrupted,  ///< What runs next is the handler.
      untraced,
      unreadable,  ///< Anything may run, even code that is there.
    };
    Kind kind{};
    Place expected{};  ///< Where it would go on.
    const Location* site = nullptr;
  };

  void track_blocks(std::span<const BlockId> blocks, std::size_t first, std::size_t end);
  void take_event(const Batch& batch, const Event& event);
  void forget();
  void depart(const Batch& batch, std::uint64_t address, Absence::Kind kind);
  Absence depart_blindly(const BlockFacts& from);

  void arrive(const Target& to);
  void follow(const BlockFacts& from, const Target& to);
  bool ends_jump_thunk(const Target& to);
  void go_on(const Target& to);
  void call(const BlockFacts& from, const Target& to, Entry entry);
  void return_elsewhere(const BlockFacts& from, const Target& to);
  void jump(const BlockFacts& from, const Target& to);
  void return_far(const Target& to);
  void come_back(const Absence& absence, const Target& to);
  void begin(const Target& to, Exit exit);

  bool switch_fibers(const Target& to);
  bool unwind(const Target& to);
  bool end_handler(const Target& to);
  /// Leaves frames until `depth` remain. The last to go leaves by `exit`.
  bool unwind_to(std::optional<std::size_t> depth, const Target& to, Exit exit);
  /// The index of the innermost frame, from 1 up, that `fits`.
  template <typename Predicate>
  std::optional<std::size_t> innermost(const Predicate& fits) const;

  Landmarks& landmarks_;
  Journal journal_;
  ShadowStack stack_;
  const BlockFacts* last_block_ = nullptr;  // Where it led is not known yet.
  std::optional<Absence> absence_;
  Isa isa_{};
  bool was_too_deep_ = false;
  bool is_departing_ = false;  // The present target does not run.
};

}  // namespace tracedec::calls
