#include "stages/calls/landmarks.h"

#include <algorithm>
#include <array>

namespace tracedec::calls {
namespace {

/// Where fibers all yield through one call, a switch looks just like a return. These names tell it from one.
/// Switches in other functions are noticed when a return goes elsewhere.
constexpr auto stack_switchers = std::to_array<std::string_view>(
    {"swapcontext", "__swapcontext", "setcontext", "__setcontext", "jump_fcontext", "ontop_fcontext",
     "coro_transfer", "coctx_swap", "_mco_switch", "acosw", "coroutine_transfer", "bthread_jump_fcontext"});

/// LEA of one word above the stack pointer, into it.
bool drops_word(Bytes code, Isa isa) {
  return as_text(code).starts_with(isa == Isa::x86_64 ? "\x48\x8d\x64\x24\x08" : "\x8d\x64\x24\x04");
}

/// PAUSE, INT3 or LFENCE; on A64, a branch to itself.
bool traps_speculation(Bytes code, Isa isa) {
  const std::string_view text = as_text(code);
  if (is_arm(isa)) return isa == Isa::a64 && text.starts_with(std::string_view("\0\0\0\x14", 4));
  return text.starts_with("\xf3\x90") || text.starts_with("\xcc") || text.starts_with("\x0f\xae\xe8");
}

/// On x86: a call over such a trap.
bool is_retpoline(Bytes code, Isa isa) {
  constexpr std::size_t call_size = 5;
  return code.size() > call_size && code[0] == 0xe8 && traps_speculation(code.subspan(call_size), isa);
}

}  // namespace

bool is_stack_switcher(const Function& function) {
  const auto is_listed = [](std::string_view name) { return std::ranges::count(stack_switchers, name) != 0; };
  return is_listed(function.name) || std::ranges::any_of(function.aliases, is_listed);
}

Bytes Landmarks::bytes_at(Place place) const { return table_.code().image(place.image).at(place.offset); }

Place Landmarks::unpatched(Place place) const {
  return {place.offset, table_.code().image(place.image).patched.value_or(place.image)};
}

Target Landmarks::target(Place place) {
  const Scope* scope = locate(place).scope;
  while (scope->is_inlined()) scope = scope->parent;
  return {unpatched(place), scope, scope->function->entry == place.offset};
}

std::optional<Target> Landmarks::target(const AddressSpace& space, std::uint64_t address) {
  const auto mapping = address != no_address ? space.find(address) : std::nullopt;
  if (!mapping) return std::nullopt;
  return target({mapping->offset_of(address), mapping->image});
}

Ending Landmarks::ending_of(const Block& block, const Scope& function) {
  constexpr std::int64_t longest_trap = 32;
  switch (block.branch) {
    case Branch::ret: return Ending::ret;
    case Branch::far_call: return Ending::far_call;
    case Branch::far_return: return Ending::far_return;
    case Branch::call: break;
    default: return block.branch == Branch::none || block.direct ? Ending::straight : Ending::indirect_jump;
  }
  if (!expects_return(block)) return Ending::straight;
  const Place end{block.offset + block.size, block.image};
  if (block.direct && block.displacement < 0 && !is_arm(block.isa)) {
    const Place callee{end.offset + block.displacement, end.image};
    if (is_retpoline(bytes_at(callee), block.isa) && callee.offset != function.entry &&
        target(callee).function == &function) {
      return Ending::call_by_thunk;
    }
  }
  if (!block.direct || block.displacement <= 0 || block.displacement > longest_trap ||
      !traps_speculation(bytes_at(end), block.isa)) {
    return Ending::call;
  }
  const bool stays = target({end.offset + block.displacement, end.image}).function == &function;
  return stays ? Ending::thunk_call : Ending::call;
}

const BlockFacts& Landmarks::learn(BlockId id) {
  constexpr std::uint8_t ret_with_operand = 0xc2;
  const Block& block = table_[id];
  const Place last{last_address(block, block.offset), block.image};
  BlockFacts facts{.start = target({block.offset, block.image}),
                   .end = unpatched({block.offset + block.size, block.image}),
                   .may_fall_through = block.isa == Isa::a32 || block.isa == Isa::t32};
  const Scope& function = *facts.start.function;
  facts.ending = ending_of(block, function);
  facts.pops_arguments = !is_arm(block.isa) && bytes_at(last).front() == ret_with_operand;
  if (facts.ending == Ending::thunk_call) {
    const Bytes body = bytes_at({facts.end.offset + block.displacement, block.image});
    facts.thunk = drops_word(body, block.isa) ? Thunk::drops_address : Thunk::replaces_address;
  }
  facts.switches_stacks = is_stack_switcher(*function.function);
  if (facts.ending == Ending::call || facts.ending == Ending::call_by_thunk ||
      facts.ending == Ending::far_call) {
    facts.last = &locate(last);
    std::uint8_t& seen = calls_seen_[function.function->id];
    const auto [number, is_new] = call_numbers_.try_emplace(facts.end, seen % 64);
    if (is_new) ++seen;
    facts.call_number = number->second;
  }
  summaries_[id] = 2 * (function.id + 1) + (facts.is_quiet() ? 1 : 0);
  by_block_[id] = &facts_.emplace_back(facts);
  return facts_.back();
}

bool Landmarks::follows_call(Place place, Isa isa) const {
  constexpr std::uint64_t longest_call = 8;
  for (std::uint64_t length = 2; length <= std::min(longest_call, place.offset); ++length) {
    const Bytes code = bytes_at({place.offset - length, place.image});
    if (code.empty()) return true;
    const auto instruction = table_.code().instruction(isa, code);
    if (instruction && instruction->branch == Branch::call && instruction->length == length) return true;
  }
  return false;
}

std::optional<std::uint8_t> Landmarks::call_number(Place return_place) const {
  const auto found = call_numbers_.find(return_place);
  return found != call_numbers_.end() ? std::optional(found->second) : std::nullopt;
}

bool Landmarks::lands_at(Place return_place, Place pad) {
  return return_place.image == pad.image &&
         symbols_.landing_pad(return_place.image, return_place.offset) == pad.offset;
}

}  // namespace tracedec::calls
