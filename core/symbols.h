#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/files.h"
#include "tracedec/flow.h"

namespace tracedec {

struct Symbol {
  std::string name;      ///< Whole and demangled.
  std::uint64_t offset;  ///< From its start.
};

/// Names and text for code. Flow never depends on it. For the thread that runs the stages.
class Symbols {
 public:
  virtual ~Symbols() = default;

  /// Only a symbol that covers the place: never merely the nearest.
  virtual std::optional<Symbol> symbol_at(ImageId image, std::uint64_t file_offset) = 0;

  /// `bytes` is exactly one instruction.
  virtual std::string disassemble(Isa isa, Bytes bytes, std::uint64_t address) = 0;
};

}  // namespace tracedec
