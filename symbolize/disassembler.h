#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "core/files.h"
#include "tracedec/flow.h"

namespace tracedec {

/// Instruction text, on x86 in Intel syntax: Capstone's, or LLVM's where Capstone is missing or does not know
/// the instruction. Each stands alone, so those in a T32 IT block show no condition.
class Disassembler {
 public:
  Disassembler() = default;
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  /// `bytes` is exactly one instruction.
  std::string text(Isa isa, Bytes bytes, std::uint64_t address);

 private:
  std::string capstone_text(Isa isa, Bytes bytes, std::uint64_t address);

  std::map<Isa, std::size_t> handles_;
};

}  // namespace tracedec
