#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "symbolize/elf.h"

namespace tracedec {

/// Which ELF symbol covers an address.
class SymbolTable {
 public:
  explicit SymbolTable(std::vector<elf::Symbol> symbols);

  /// The innermost symbol whose half-open range holds the address, or null.
  const elf::Symbol* covering(std::uint64_t address) const;

 private:
  std::vector<elf::Symbol> symbols_;  // By address, one for each, none of size 0.
  std::vector<std::uint64_t> reach_;  // The highest end among the symbols up to each.
};

}  // namespace tracedec
