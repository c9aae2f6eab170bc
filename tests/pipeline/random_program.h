#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "generator/bytes.h"
#include "generator/step.h"

namespace tracedec::test {

/// Valid x86-64 code that computes nothing: a walk chooses where each branch goes.
struct RandomProgram {
  /// Ends in a branch. Blocks lie in order, so the one after it is where it falls through or returns to.
  struct Block {
    std::vector<std::uint64_t> addresses{};  ///< Of its instructions.
    std::uint64_t end = 0;
    generator::Branch branch{};
    std::size_t function = 0;
    std::size_t target = 0;  ///< A block, if the branch is direct.
  };

  RandomProgram(std::uint64_t seed, std::uint64_t load_address);

  std::size_t functions() const { return entries.size() - 1; }

  generator::Bytes code;
  std::vector<Block> blocks;
  /// The first block of each function, and the end. The last function calls only itself.
  std::vector<std::size_t> entries;
};

/// One thread's way through a program, without end.
class RandomWalk {
 public:
  RandomWalk(const RandomProgram& program, std::uint64_t seed) : program_(&program), random_(seed) {}

  const RandomProgram::Block& block() const { return program_->blocks[at_]; }
  void take_branch() { at_ = successor(); }

  std::size_t deepest_stack() const { return deepest_stack_; }

 private:
  std::size_t successor();
  std::size_t call(std::size_t target);

  const RandomProgram* program_;
  std::mt19937_64 random_;
  std::size_t at_ = 0;
  std::vector<std::size_t> stack_;
  std::size_t deepest_stack_ = 0;
  std::uint64_t recursions_left_ = 0;
};

}  // namespace tracedec::test
