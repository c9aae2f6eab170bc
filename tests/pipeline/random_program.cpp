#include "random_program.h"

#include <algorithm>
#include <array>

namespace tracedec::test {
namespace {

using generator::Branch;
using generator::Bytes;

const Bytes& straight_instruction(std::uint64_t choice) {
  static const std::vector<Bytes> instructions{
      {0x90},                                                        // nop
      {0x31, 0xc0},                                                  // xor eax, eax
      {0xf3, 0xa4},                                                  // rep movsb
      {0x48, 0x89, 0xe5},                                            // mov rbp, rsp
      {0xf3, 0x0f, 0x1e, 0xfa},                                      // endbr64
      {0xc5, 0xfd, 0xfe, 0xc1},                                      // vpaddd ymm0, ymm0, ymm1
      {0x62, 0xf1, 0x7d, 0x48, 0xfe, 0xc1},                          // vpaddd zmm0, zmm0, zmm1
      {0x48, 0x8d, 0x05, 0xe8, 0xc3, 0x00, 0x00},                    // lea rax, [rip + 0xc3e8]
      {0x48, 0xb8, 0xc3, 0xe9, 0x74, 0xff, 0x0f, 0x05, 0xcc, 0xeb},  // movabs rax, bytes like branches
  };
  return instructions[choice % instructions.size()];
}

bool is_direct(Branch branch) {
  return branch == Branch::conditional || branch == Branch::jump || branch == Branch::call;
}

/// A direct branch still lacks its displacement.
Bytes opcode_of(Branch branch) {
  switch (branch) {
    case Branch::conditional: return {0x0f, 0x85};
    case Branch::jump: return {0xe9};
    case Branch::call: return {0xe8};
    case Branch::indirect_jump: return {0xff, 0xe0};
    case Branch::indirect_call: return {0x41, 0xff, 0x14, 0x24};
    case Branch::system_call: return {0x0f, 0x05};
    default: return {0xc3};
  }
}

Branch random_branch(std::mt19937_64& random) {
  constexpr std::array common{Branch::conditional, Branch::conditional,   Branch::conditional,  Branch::jump,
                              Branch::call,        Branch::indirect_jump, Branch::indirect_call};
  return random() % 40 == 0 ? Branch::system_call : common[random() % common.size()];
}

/// Direct jumps and calls lead only forwards, so that every loop leaves a mark in the trace.
void plan_functions(RandomProgram& program, std::mt19937_64& random) {
  const std::size_t functions = 8 + random() % 40;
  std::vector<std::size_t>& entries = program.entries;
  entries = {0};
  for (std::size_t i = 1; i < functions; ++i) entries.push_back(entries.back() + 2 + random() % 8);

  for (std::size_t function = 0; function + 1 < functions; ++function) {
    const std::size_t first = entries[function];
    const std::size_t end = entries[function + 1];
    for (std::size_t at = first; at + 1 < end; ++at) {
      RandomProgram::Block block{.branch = random_branch(random), .function = function};
      block.target = first + random() % (end - first);
      if (block.branch == Branch::jump) block.target = at + 1 + random() % (end - at - 1);
      if (block.branch == Branch::call) {
        block.target = entries[function + 1 + random() % (functions - function - 1)];
      }
      program.blocks.push_back(block);
    }
    program.blocks.push_back({.branch = Branch::ret, .function = function});
  }

  const std::size_t recursive = entries.back();
  program.blocks.push_back(
      {.branch = Branch::conditional, .function = functions - 1, .target = recursive + 2});
  program.blocks.push_back({.branch = Branch::call, .function = functions - 1, .target = recursive});
  program.blocks.push_back({.branch = Branch::ret, .function = functions - 1});
  entries.push_back(program.blocks.size());
}

}  // namespace

RandomProgram::RandomProgram(std::uint64_t seed, std::uint64_t load_address) {
  std::mt19937_64 random(seed);
  plan_functions(*this, random);
  for (Block& block : blocks) {
    for (std::uint64_t count = random() % 5; count > 0; --count) {
      block.addresses.push_back(load_address + code.size());
      generator::put(code, straight_instruction(random()));
    }
    block.addresses.push_back(load_address + code.size());
    generator::put(code, opcode_of(block.branch));
    if (is_direct(block.branch)) generator::put(code, 0, 4);
    block.end = load_address + code.size();
  }
  for (const Block& block : blocks) {
    if (!is_direct(block.branch)) continue;
    Bytes displacement;
    generator::put(displacement, blocks[block.target].addresses.front() - block.end, 4);
    std::ranges::copy(displacement, &code[block.end - load_address - 4]);
  }
}

std::size_t RandomWalk::call(std::size_t target) {
  const std::size_t recursive = program_->functions() - 1;
  if (block().function != recursive && program_->blocks[target].function == recursive) {
    // Now and then deeper than the processor's return stack.
    recursions_left_ = random_() % 32 == 0 ? 60 + random_() % 80 : random_() % 3;
  }
  stack_.push_back(at_ + 1);
  deepest_stack_ = std::max(deepest_stack_, stack_.size());
  return target;
}

std::size_t RandomWalk::successor() {
  const RandomProgram::Block& from = block();
  const std::vector<std::size_t>& entries = program_->entries;
  const std::size_t recursive = program_->functions() - 1;
  switch (from.branch) {
    case Branch::conditional:
      if (from.function != recursive) return random_() % 2 == 0 ? from.target : at_ + 1;
      if (recursions_left_ == 0) return from.target;
      --recursions_left_;
      return at_ + 1;
    case Branch::jump: return from.target;
    case Branch::call: return call(from.target);
    case Branch::indirect_call:
      return call(entries[stack_.size() > 8 ? recursive : random_() % program_->functions()]);
    case Branch::indirect_jump:
      return entries[from.function] + random_() % (entries[from.function + 1] - entries[from.function]);
    case Branch::ret: {
      if (stack_.empty()) return entries[random_() % recursive];
      const std::size_t caller = stack_.back();
      stack_.pop_back();
      return caller;
    }
    default: return at_ + 1;
  }
}

}  // namespace tracedec::test
