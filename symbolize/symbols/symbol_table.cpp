#include "symbolize/symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

#include "symbolize/mangling.h"

namespace tracedec {
namespace {

using Candidates = std::vector<const elf::Symbol*>;

bool is_local(const elf::Symbol& symbol) { return symbol.binding == elf::Symbol::Binding::local; }

auto obscurity(const elf::Symbol& symbol) {
  return std::tuple(symbol.size == 0, is_local(symbol), symbol.name.find_first_not_of('_'), symbol.binding);
}

auto rank(const elf::Symbol& symbol) {
  return std::tuple(obscurity(symbol), symbol.name.size(), symbol.name);
}

/// A symbol may be in several tables. The last is the debug file's, which knows most about source files.
void remove_repeats(std::vector<elf::Symbol>& symbols) {
  std::ranges::sort(symbols, [](const elf::Symbol& a, const elf::Symbol& b) {
    return std::tie(a.address, a.name, b.position) < std::tie(b.address, b.name, a.position);
  });
  const auto repeats = std::ranges::unique(
      symbols, {}, [](const elf::Symbol& symbol) { return std::pair(symbol.address, symbol.name); });
  symbols.erase(repeats.begin(), repeats.end());
}

/// A symbol without a size lasts until the next symbol, section or unwind entry.
std::uint64_t end_of_label(const elf::Symbol& label, std::uint64_t next_symbol, const UnwindTable& unwind) {
  const std::uint64_t end = std::min(next_symbol, label.section_end);
  if (const auto* frame = unwind.frames().at(label.address)) return std::min(end, frame->end);
  const auto* next = unwind.frames().after(label.address);
  return next != nullptr ? std::min(end, next->start) : end;
}

template <typename Test>
const elf::Symbol* the_only(const Candidates& candidates, const Test& test) {
  return std::ranges::count_if(candidates, test) == 1 ? *std::ranges::find_if(candidates, test) : nullptr;
}

const elf::Symbol* in_same_file(const Candidates& candidates, const elf::Symbol& symbol) {
  return the_only(candidates, [&](const elf::Symbol* other) {
    return symbol.source_file != 0 && other->source_file == symbol.source_file;
  });
}

}  // namespace

SymbolTable::SymbolTable(std::vector<elf::Symbol> symbols, const UnwindTable& unwind)
    : symbols_(std::move(symbols)) {
  remove_repeats(symbols_);
  std::vector<RangeMap<Aliases>::Entry> layers;
  std::uint64_t reach = 0;
  for (auto first = symbols_.begin(); first != symbols_.end();) {
    const std::uint64_t start = first->address;
    const auto next = std::find_if(first, symbols_.end(),
                                   [&](const elf::Symbol& symbol) { return symbol.address != start; });
    std::sort(first, next, [](const elf::Symbol& a, const elf::Symbol& b) { return rank(a) < rank(b); });
    const Aliases aliases(first, next);
    std::uint64_t end = start + std::ranges::max(aliases, {}, &elf::Symbol::size).size;
    // A label inside a function is no name.
    if (end == start && start >= reach)
      end = end_of_label(*first, next != symbols_.end() ? next->address : ~0ULL, unwind);
    if (end > start) {
      layers.push_back({start, end, aliases});
      reach = std::max(reach, end);
    }
    first = next;
  }
  ranges_ = RangeMap<Aliases>(layers);
}

SymbolTable::Aliases SymbolTable::starting_at(std::uint64_t address) const {
  return std::ranges::equal_range(symbols_, address, {}, &elf::Symbol::address);
}

bool SymbolTable::equally_public(const elf::Symbol& a, const elf::Symbol& b) {
  return obscurity(a) == obscurity(b);
}

Candidates SymbolTable::called(std::string_view name) {
  const std::hash<std::string_view> hash;
  if (by_name_hash_.empty()) {
    for (const elf::Symbol& symbol : symbols_) by_name_hash_.emplace_back(hash(symbol.name), &symbol);
    std::ranges::sort(by_name_hash_);
  }
  Candidates found;
  for (const auto& [key, symbol] :
       std::ranges::equal_range(by_name_hash_, hash(name), {}, [](const auto& pair) { return pair.first; })) {
    if (symbol->name == name) found.push_back(symbol);
  }
  return found;
}

const elf::Symbol* SymbolTable::owner_of(const elf::Symbol& part) {
  const auto name = owner_of_part(part.name);
  if (!name) return nullptr;
  const Candidates candidates = called(*name);
  if (candidates.size() == 1) return candidates.front();
  if (const elf::Symbol* owner = in_same_file(candidates, part)) return owner;
  // Where the names of files were stripped, a static function is still listed just before its part.
  const auto precedes = [&](const elf::Symbol* other) {
    return is_local(*other) && other->source_file == part.source_file && other->position + 1 == part.position;
  };
  if (const elf::Symbol* owner = the_only(candidates, precedes)) return owner;
  if (const elf::Symbol* owner =
          the_only(candidates, [](const elf::Symbol* other) { return !is_local(*other); }))
    return owner;
  return the_only(candidates, [](const elf::Symbol* other) { return other->source_file == 0; });
}

const elf::Symbol* SymbolTable::original_of(const elf::Symbol& clone) {
  for (const std::string_view name : {without_clone_suffixes(clone.name), without_suffixes(clone.name)}) {
    if (name == clone.name) continue;
    const Candidates candidates = called(name);
    if (const elf::Symbol* original = in_same_file(candidates, clone)) return original;
    // The original may be gone, so another file's static function is not taken for it.
    if (const elf::Symbol* original =
            the_only(candidates, [](const elf::Symbol* other) { return other->source_file == 0; }))
      return original;
  }
  return nullptr;
}

}  // namespace tracedec
