#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "generator/elf_file.h"
#include "generator/qemu_process.h"
#include "generator/step.h"

namespace tracedec::generator {

/// A step, with the address of each of its instructions.
struct Stretch {
  Step step{};
  std::span<const std::uint64_t> addresses{};

  /// Removes and returns the first `count` instructions, which must not be all of them.
  Stretch split_off(std::size_t count) {
    const Stretch head{{.ip = step.ip, .end = addresses[count]}, addresses.first(count)};
    addresses = addresses.subspan(count);
    step.ip = addresses.front();
    return head;
  }
};

/// Executable pages of a file, where the program has them.
struct LoadedCode {
  std::filesystem::path file{};
  Bytes build_id{};
  ElfFile::CodePages pages{};
  std::uint64_t address = 0;
  std::uint64_t address_in_qemu = 0;
};

/// A single-threaded program, seen as the instructions that it executes. It runs as they are asked for.
class Guest {
 public:
  /// The seed places position-independent code.
  Guest(const Command& command, std::uint64_t seed);

  /// Nothing once the program has ended.
  std::optional<Stretch> next();

  /// All code that has run so far, and that which runs next, in the order of first use.
  const std::vector<LoadedCode>& code() const { return code_; }
  int bits() const { return elf_.bits; }
  int exit_status() const { return exit_status_; }

 private:
  /// As qemu translates them: a branch ends one, but so may much else.
  struct Block {
    std::vector<std::uint64_t> addresses{};
    std::uint64_t end = 0;
    InstructionClass last{};
  };

  const Block* read_executed_block();
  void read_definition();
  const LoadedCode& locate(const std::filesystem::path& file, std::uint64_t offset, std::uint64_t address);
  static std::optional<Stretch> leave(const Block& block, std::uint64_t next);

  ElfFile elf_;
  QemuProcess qemu_;
  std::mt19937_64 random_;
  std::vector<LoadedCode> code_;
  std::deque<Block> blocks_;
  const Block* current_ = nullptr;
  int exit_status_ = 0;
};

}  // namespace tracedec::generator
