#pragma once

#include <cstdint>
#include <optional>

namespace tracedec::generator {

enum class Branch : std::uint8_t {
  none,
  conditional,
  jump,
  call,
  indirect_jump,
  indirect_call,
  ret,
  far,          ///< A far jump, call or return that stays in user mode.
  system_call,  ///< Or any other instruction that enters the kernel.
};

/// Whether the code alone says where the flow goes on.
constexpr bool is_static(Branch branch) {
  return branch == Branch::none || branch == Branch::jump || branch == Branch::call;
}

struct InstructionClass {
  Branch branch = Branch::none;
  std::optional<std::int64_t> displacement{};  ///< Of a direct branch, from its end.
};

/// Instructions that ran one after another. Only the last one can be a branch.
struct Step {
  std::uint64_t ip = 0;   ///< The address of the first instruction.
  std::uint64_t end = 0;  ///< The address after the last one.
  Branch branch = Branch::none;
  std::uint64_t next = end;  ///< Where the flow went on.

  /// Whether it ends in a branch that was taken to user code.
  constexpr bool taken() const {
    if (branch == Branch::conditional) return next != end;
    return branch != Branch::none && branch != Branch::system_call;
  }
};

}  // namespace tracedec::generator
