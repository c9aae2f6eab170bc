#include "symbolize/symbol_table.h"

#include <algorithm>
#include <tuple>

namespace tracedec {
namespace {

/// Among aliases, the name that people write in source code sorts first.
auto rank(const elf::Symbol& symbol) {
  return std::tuple(symbol.address, symbol.size == 0, symbol.binding == elf::Symbol::Binding::local,
                    symbol.name.find_first_not_of('_'), symbol.binding, symbol.name.size(), symbol.name);
}

}  // namespace

SymbolTable::SymbolTable(std::vector<elf::Symbol> symbols) {
  std::ranges::sort(symbols, [](const auto& a, const auto& b) {
    return a.address != b.address ? a.address < b.address : rank(a) < rank(b);
  });
  const auto aliases = std::ranges::unique(symbols, {}, &elf::Symbol::address);
  symbols.erase(aliases.begin(), aliases.end());

  std::uint64_t reach = 0;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    elf::Symbol symbol = symbols[i];
    if (symbol.size == 0) {
      // An assembler label: inside a function it is no name, and outside it lasts until the next symbol.
      const std::uint64_t next = i + 1 < symbols.size() ? symbols[i + 1].address : symbol.section_end;
      const std::uint64_t end = std::min(next, symbol.section_end);
      if (symbol.address < reach || end <= symbol.address) continue;
      symbol.size = end - symbol.address;
    }
    reach = std::max(reach, symbol.address + symbol.size);
    symbols_.push_back(symbol);
    reach_.push_back(reach);
  }
}

const elf::Symbol* SymbolTable::covering(std::uint64_t address) const {
  std::size_t i = std::ranges::upper_bound(symbols_, address, {}, &elf::Symbol::address) - symbols_.begin();
  for (; i > 0 && reach_[i - 1] > address; --i) {
    const elf::Symbol& symbol = symbols_[i - 1];
    if (address - symbol.address < symbol.size) return &symbol;
  }
  return nullptr;
}

}  // namespace tracedec
