#pragma once

#include <cstdint>

/// What the plugin tells the generator through a pipe: 32-bit words, each either one of the tags below or
/// the number of a block that starts to run. Blocks are numbered from 0, in the order of their definitions.
namespace tracedec::generator::wire {

/// Where qemu finds the pipe: high enough to keep out of the way of the program's own files.
constexpr int descriptor = 200;

/// Followed by a `BlockHeader`, the size of each instruction as a byte, the bytes of the last instruction,
/// and the path of the file that the code is mapped from, if any.
constexpr std::uint32_t block_definition = 0xffffffff;
constexpr std::uint32_t second_thread = 0xfffffffe;

struct BlockHeader {
  std::uint64_t address;
  std::uint64_t file_offset;
  std::uint32_t instructions;
  std::uint32_t path_size;
};

}  // namespace tracedec::generator::wire
