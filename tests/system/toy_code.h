#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "generator/bytes.h"
#include "generator/step.h"

namespace tracedec::test {

enum class Arch : std::uint8_t { x86, arm };

/// Machine code from text such as "main:wcwr f:wr", with a letter for each piece of a function:
///
/// `w` a loop, whose length depends on the seed; `c` an indirect call; `d` a direct call of the next
/// function; `p` a NOP as long as that; `j` an indirect jump; `r` a return; `s` a system call; `i` the return
/// from one.
///
/// A *leg* is the part of a function up to a piece that leaves it.
struct ToyCode {
  struct Instruction {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    generator::Branch branch{};
    std::size_t loop_start = 0;  ///< An index, for a conditional branch.
  };
  struct Function {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::vector<std::size_t> legs{};  ///< The index of each one's first instruction.
    std::vector<std::uint64_t> patch_sites{};
  };
  /// Where a leg begins.
  struct Place {
    const ToyCode* code = nullptr;
    std::size_t index = 0;

    std::uint64_t address() const { return code->base + code->instructions[index].offset; }
  };

  ToyCode(Arch arch, std::uint64_t load_address, std::string_view text, std::uint64_t seed = 1);

  Place operator()(const std::string& function, std::size_t leg = 0) const {
    return {this, functions.at(function).legs.at(leg)};
  }
  std::uint64_t address_of(const std::string& function) const { return base + functions.at(function).offset; }
  generator::ByteView bytes_of(const std::string& function) const;
  std::string text() const { return {bytes.begin(), bytes.end()}; }

  Arch arch;
  std::uint64_t base;
  generator::Bytes bytes;
  std::vector<Instruction> instructions;
  std::map<std::string, Function> functions;

 private:
  void add(generator::Branch branch, const generator::Bytes& x86, std::uint32_t arm);
  void add_piece(char piece, std::mt19937_64& random);
};

}  // namespace tracedec::test
