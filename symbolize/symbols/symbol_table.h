#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "symbolize/elf.h"
#include "symbolize/range_map.h"
#include "symbolize/symbols/unwind_table.h"

namespace tracedec {

/// Which ELF symbols cover an address.
class SymbolTable {
 public:
  /// The symbols at one address. The name that people write in source code comes first.
  using Aliases = std::span<const elf::Symbol>;

  /// `unwind` bounds the symbols that have no size.
  SymbolTable(std::vector<elf::Symbol> symbols, const UnwindTable& unwind);
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  /// Where symbols nest or overlap, the one that starts last covers the address.
  const RangeMap<Aliases>& ranges() const { return ranges_; }

  Aliases starting_at(std::uint64_t address) const;

  /// The function that a cold part was split from, or null.
  const elf::Symbol* owner_of(const elf::Symbol& part);

  /// The function that a clone was made from; null if it is none or has no symbol.
  const elf::Symbol* original_of(const elf::Symbol& clone);

  /// Whether people are as likely to know the one name as the other.
  static bool equally_public(const elf::Symbol& a, const elf::Symbol& b);

 private:
  std::vector<const elf::Symbol*> called(std::string_view name);

  std::vector<elf::Symbol> symbols_;  // By address.
  RangeMap<Aliases> ranges_;
  std::vector<std::pair<std::size_t, const elf::Symbol*>> by_name_hash_;  // Made on first use.
};

}  // namespace tracedec
