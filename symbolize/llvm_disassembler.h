#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/files.h"
#include "tracedec/flow.h"

namespace tracedec {

struct Disassembly {
  std::size_t length;
  std::string text;
};

/// For instructions that are newer than Zydis or Capstone. Slower than both. Any thread may call it.
std::optional<Disassembly> disassemble_with_llvm(Isa isa, Bytes bytes, std::uint64_t address);

}  // namespace tracedec
