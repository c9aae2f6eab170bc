#include "symbolize/symbols/functions.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/files.h"
#include "symbolize/dwarf/declaration.h"
#include "symbolize/mangling.h"

namespace tracedec {
namespace {

std::string shown(std::string_view symbol) { return demangled(without_suffixes(symbol)); }

/// Empty if nothing has a name.
std::string best_name(const dwarf::Declaration& declared, SymbolTable::Aliases symbols) {
  const std::string_view linked = without_suffixes(declared.linkage_name);
  // In C, a linkage name is some internal alias, and the symbols have a better one.
  if (std::string name = demangled(linked); name != linked) return name;
  if (symbols.empty() || symbols.front().name.empty())
    return shown(declared.name.empty() ? linked : declared.name);
  // Of folded functions, the lines are those of the one that DWARF describes.
  const auto described = std::ranges::find(symbols, declared.name, &elf::Symbol::name);
  const bool fits = described != symbols.end() && SymbolTable::equally_public(*described, symbols.front());
  return shown(fits ? described->name : symbols.front().name);
}

std::vector<std::string> other_names(SymbolTable::Aliases symbols, const std::string& name) {
  std::vector<std::string> names;
  for (const elf::Symbol& symbol : symbols) {
    // An empty cold part lies at the start of whatever follows it.
    if (symbol.size != 0 || !owner_of_part(symbol.name)) names.push_back(shown(symbol.name));
  }
  std::erase(names, name);
  std::erase(names, "");
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

template <typename Value>
const typename RangeMap<Value>::Entry* last_before(const RangeMap<Value>& map, std::uint64_t address) {
  const auto entries = map.up_to(address);
  return entries.empty() ? nullptr : &entries.back();
}

}  // namespace

Functions::Found Functions::at(std::uint64_t file_offset) {
  const elf::Segment* segment = tables_.layout().segment_at(file_offset);
  if (segment == nullptr) return {out_of_range(nullptr, 0)};
  const std::uint64_t address = segment->address + (file_offset - segment->offset);

  if (const auto* found = tables_.plt().at(address)) return {stub(found->value)};
  const dwarf::Subprogram* subprogram = subprogram_at(address);
  if (subprogram != nullptr && subprogram_entered_at(subprogram->entry)) {
    return {owner_of(subprogram->entry), subprogram->die};
  }
  if (const auto* symbols = tables_.symbols().ranges().at(address)) {
    return {owner_of(symbols->value.front().address)};
  }
  if (const auto* frame = tables_.unwind().frames().at(address)) return {unnamed(frame->value.start)};
  return {out_of_range(segment, address)};
}

const Origin& Functions::origin(const std::string& identity) {
  const auto [origin, is_new] = origins_.try_emplace(identity);
  if (is_new) origin->second.id = ids_.origin++;
  return origin->second;
}

const dwarf::Subprogram* Functions::subprogram_at(std::uint64_t address) {
  dwarf::DebugInfo* debug_info = tables_.debug_info();
  return debug_info != nullptr ? debug_info->subprogram_at(address) : nullptr;
}

dwarf::Die Functions::subprogram_entered_at(std::uint64_t entry) {
  const dwarf::Subprogram* subprogram = subprogram_at(entry);
  return subprogram != nullptr && subprogram->entry == entry ? subprogram->die : dwarf::Die{};
}

/// From a cold part to its function. Some compilers give the part a subprogram of its own.
std::uint64_t Functions::owner_entry(std::uint64_t entry) {
  SymbolTable& table = tables_.symbols();
  const SymbolTable::Aliases symbols = table.starting_at(entry);
  if (symbols.empty() || symbols.front().size == 0) return entry;
  const elf::Symbol* symbol = &symbols.front();
  while (const elf::Symbol* owner = table.owner_of(*symbol)) symbol = owner;
  return symbol->address;
}

const Function& Functions::owner_of(std::uint64_t entry) {
  // Questions come for one instruction after the other.
  if (last_owner_.second == nullptr || last_owner_.first != entry)
    last_owner_ = {entry, &named(owner_entry(entry))};
  return *last_owner_.second;
}

std::string Functions::identity_of(const elf::Symbol& symbol) {
  if (const elf::Symbol* original = tables_.symbols().original_of(symbol)) {
    const dwarf::Die die = subprogram_entered_at(original->address);
    return die ? dwarf::declaration_of(die).identity : identity_of(*original);
  }
  std::string name = linked_identity(without_clone_suffixes(symbol.name));
  if (symbol.binding != elf::Symbol::Binding::local) return name;
  if (symbol.source_file != 0) return fmt::format("{} in file {}", name, symbol.source_file);
  return fmt::format("{} at {:x}", name, symbol.address);
}

Function Functions::blank(Coverage coverage, std::optional<std::uint64_t> entry, std::string identity) {
  Function function{.id = ids_.function++, .image = tables_.image().path, .coverage = coverage};
  if (identity.empty()) identity = fmt::format("function {}", function.id);
  function.origin = &origin(identity);
  if (const auto offset = entry ? tables_.layout().offset_of(*entry) : std::nullopt) {
    function.entry = *offset;
    function.link_bias = *entry - *offset;
    function.starts_process = *entry == tables_.layout().entry;
  }
  return function;
}

const Function& Functions::named(std::uint64_t entry) {
  const auto [place, is_new] = named_.try_emplace(entry);
  Function& function = place->second;
  if (!is_new) return function;
  const SymbolTable::Aliases symbols = tables_.symbols().starting_at(entry);
  const dwarf::Die die = subprogram_entered_at(entry);
  const dwarf::Declaration declared = die ? dwarf::declaration_of(die) : dwarf::Declaration{};
  const std::string name = best_name(declared, symbols);
  function = blank(name.empty() ? Coverage::unnamed : Coverage::named, entry,
                   die ? declared.identity : identity_of(symbols.front()));
  function.name = name.empty() ? name_by_address(entry) : name;
  function.aliases = other_names(symbols, name);
  function.is_split_off = !symbols.empty() && is_split_off(symbols.front().name);
  function.is_deleting_destructor = !symbols.empty() && is_deleting_destructor(symbols.front().name);
  return function;
}

std::string Functions::name_of(const PltStub& stub) {
  if (!stub.name.empty()) return demangled(stub.name) + "@plt";
  if (stub.resolver == 0) return ".plt";
  // Where the stub serves as the function's address, lld moves the symbol to it.
  for (const elf::Symbol& moved : tables_.symbols().starting_at(stub.entry)) {
    if (moved.binding != elf::Symbol::Binding::local) return shown(moved.name) + "@plt";
  }
  const SymbolTable::Aliases symbols = tables_.symbols().starting_at(stub.resolver);
  const auto chosen = std::ranges::find_if(symbols, &elf::Symbol::is_resolver);
  if (chosen != symbols.end()) return shown(chosen->name) + "@plt";
  return (symbols.empty() ? name_by_address(stub.resolver) : shown(symbols.front().name)) + "@plt";
}

const Function& Functions::stub(const PltStub& stub) {
  const auto [place, is_new] = stubs_.try_emplace(stub.entry);
  if (is_new) {
    place->second = blank(Coverage::named, stub.entry);
    place->second.name = name_of(stub);
  }
  return place->second;
}

std::string Functions::name_by_address(std::uint64_t entry) const {
  const std::string_view path = tables_.image().path;
  return fmt::format("{}+{:#x}", file_name(path), entry);
}

const Function& Functions::unnamed(std::uint64_t entry) {
  const auto [place, is_new] = unnamed_.try_emplace(entry);
  if (is_new) {
    place->second = blank(Coverage::unnamed, entry);
    place->second.name = name_by_address(entry);
  }
  return place->second;
}

Function::Neighbour Functions::neighbour_before(std::uint64_t address) {
  Function::Neighbour neighbour;
  if (const auto* symbols = last_before(tables_.symbols().ranges(), address)) {
    neighbour = {shown(symbols->value.front().name), symbols->value.front().address, symbols->end};
  }
  if (const auto* found = last_before(tables_.plt(), address);
      found != nullptr && found->end >= neighbour.end) {
    neighbour = {name_of(found->value), found->start, found->end};
  }
  dwarf::DebugInfo* debug_info = tables_.debug_info();
  if (const auto* part = debug_info != nullptr ? debug_info->part_before(address, neighbour.end) : nullptr) {
    neighbour = {
        best_name(dwarf::declaration_of(part->value.die), tables_.symbols().starting_at(part->value.entry)),
        part->start, part->end};
  }
  return neighbour;
}

const Function& Functions::out_of_range(const elf::Segment* segment, std::uint64_t address) {
  Function::Neighbour neighbour = segment != nullptr ? neighbour_before(address) : Function::Neighbour{};
  const auto* frame = last_before(tables_.unwind().frames(), address);
  const auto [place, is_new] =
      out_of_range_.try_emplace({segment, std::max(neighbour.end, frame != nullptr ? frame->end : 0)});
  Function& function = place->second;
  if (!is_new) return function;
  function = blank(Coverage::out_of_range, std::nullopt);
  function.name = "[unknown]";
  function.link_bias = segment != nullptr ? segment->address - segment->offset : 0;
  function.neighbour = std::move(neighbour);
  return function;
}

}  // namespace tracedec
