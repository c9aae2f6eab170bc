#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "core/block_table.h"
#include "core/by_id.h"
#include "core/calls.h"
#include "core/symbols.h"

namespace tracedec::calls {

/// Where control goes.
struct Target {
  Place place{};
  const Scope* function = nullptr;
  bool is_entry = false;
};

enum class Ending : std::uint8_t {
  straight,  ///< No branch, or a direct jump.
  indirect_jump,
  call,
  thunk_call,     ///< A retpoline's: it only traps speculation, and makes no frame.
  call_by_thunk,  ///< To a retpoline in the same function, which makes the call that is meant.
  ret,
  far_call,
  far_return,
};

/// What a thunk does with the return address of its own call.
enum class Thunk : std::uint8_t { none, replaces_address, drops_address };

/// All that following calls needs to know of a block.
struct BlockFacts {
  Target start{};
  Place end{};
  const Location* last = nullptr;  ///< Of its last instruction, if that is a call.
  Ending ending{};
  Thunk thunk{};
  bool may_fall_through = false;
  bool pops_arguments = false;   ///< A return with an operand.
  bool switches_stacks = false;  ///< It is in a function that is known to.
  std::uint8_t call_number = 0;  ///< Below 64. Tells the calls in one function apart.

  /// Whether the stack stays as it is, provided that the next block is in the same function.
  bool is_quiet() const { return ending <= Ending::indirect_jump; }
};

bool is_stack_switcher(const Function& function);

/// What the code and its symbols say about calls.
class Landmarks {
 public:
  Landmarks(const BlockTable& table, Symbols& symbols) : table_(table), symbols_(symbols) {}

  const BlockFacts& facts(BlockId id) {
    const BlockFacts* known = by_block_[id];
    return known != nullptr ? *known : learn(id);
  }

  /// By block, for an inner loop: a number for its function times two, plus 1 if it is quiet; 0 until it has
  /// facts. Valid until `facts` is called.
  std::span<const std::uint32_t> summaries() { return {summaries_.begin(), summaries_.end()}; }

  /// None where nothing is mapped.
  std::optional<Target> target(const AddressSpace& space, std::uint64_t address);
  const Location& locate(Place place) { return symbols_.locate(place.image, place.offset); }

  /// Whether the instruction before a place may be a call.
  bool follows_call(Place place, Isa isa) const;
  /// The number of the call that returns to a place, if one has run.
  std::optional<std::uint8_t> call_number(Place return_place) const;
  bool lands_at(Place return_place, Place pad);

 private:
  const BlockFacts& learn(BlockId id);
  Target target(Place place);
  Ending ending_of(const Block& block, const Scope& function);
  Bytes bytes_at(Place place) const;
  /// A call in a patch returns to the code around it.
  Place unpatched(Place place) const;

  const BlockTable& table_;
  Symbols& symbols_;
  std::deque<BlockFacts> facts_;
  ById<const BlockFacts*> by_block_;
  ById<std::uint32_t> summaries_;
  std::map<Place, std::uint8_t> call_numbers_;
  ById<std::uint8_t> calls_seen_;  // By function.
};

}  // namespace tracedec::calls
