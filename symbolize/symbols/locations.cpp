#include "symbolize/symbols/locations.h"

#include "symbolize/dwarf/declaration.h"
#include "symbolize/mangling.h"

namespace tracedec {

const Location& Locations::at(std::uint64_t file_offset) {
  const auto [function, subprogram] = functions_.at(file_offset);
  Location location{.id = ids_.location, .scope = &own_scope(function)};
  if (const auto address = tables_.layout().address_of(file_offset)) {
    if (subprogram) location.scope = &innermost(*location.scope, subprogram, *address);
    const dwarf::SourceLine source = tables_.line_at(*address);
    location.file = source.file;
    location.line = source.line;
  }
  const auto [kept, is_new] = locations_.insert(location);
  if (is_new) ++ids_.location;
  return *kept;
}

std::vector<const Scope*> Locations::entered_at(std::uint64_t file_offset) {
  const auto [function, subprogram] = functions_.at(file_offset);
  const auto address = tables_.layout().address_of(file_offset);
  if (!subprogram || !address) return {};
  Tree& tree = tree_of(subprogram);
  const auto& copies = tree.inlined.copies();
  for (auto copy = static_cast<std::uint32_t>(tree.by_entry.size()); copy < copies.size(); ++copy)
    tree.by_entry.emplace(copies[copy].entry.value_or(no_address), copy);
  std::vector<const Scope*> scopes;
  for (auto [at, end] = tree.by_entry.equal_range(*address); at != end; ++at)
    scopes.push_back(&scope_of(own_scope(function), tree, at->second));
  return scopes;
}

std::uint64_t Locations::rest_of_copy(std::uint64_t file_offset) {
  const dwarf::Die subprogram = functions_.at(file_offset).subprogram;
  const auto address = tables_.layout().address_of(file_offset);
  if (!subprogram || !address) return no_address;
  const auto change = tree_of(subprogram).inlined.next_change(*address);
  return change ? *change - *address : no_address;
}

dwarf::Die Locations::die_of(const Scope& scope) {
  return scope.is_inlined() ? static_cast<const InlinedScope&>(scope).die
                            : functions_.at(scope.entry).subprogram;
}

Locations::Tree& Locations::tree_of(dwarf::Die subprogram) {
  return trees_.try_emplace(subprogram, subprogram).first->second;
}

const Scope& Locations::own_scope(const Function& function) {
  const auto [place, is_new] = own_scopes_.try_emplace(&function);
  if (is_new) {
    place->second = {.id = ids_.scope++,
                     .origin = function.origin,
                     .function = &function,
                     .name = function.name,
                     .entry = function.entry};
  }
  return place->second;
}

const Scope& Locations::innermost(const Scope& own, dwarf::Die subprogram, std::uint64_t address) {
  Tree& tree = tree_of(subprogram);
  return scope_of(own, tree, tree.inlined.copy_at(address));
}

const Scope& Locations::scope_of(const Scope& own, Tree& tree, std::optional<std::uint32_t> copy) {
  const auto& copies = tree.inlined.copies();
  std::vector<std::uint32_t> unmade;
  for (; copy && tree.scopes[*copy] == nullptr; copy = copies[*copy].parent) unmade.push_back(*copy);

  const Scope* scope = copy ? tree.scopes[*copy] : &own;
  for (; !unmade.empty(); unmade.pop_back())
    scope = tree.scopes[unmade.back()] = &add_scope(copies[unmade.back()], *scope);
  return *scope;
}

const Scope& Locations::add_scope(const dwarf::InlineTree::Copy& copy, const Scope& parent) {
  const Callee& callee = callee_of(copy.die);
  const dwarf::SourceLine call = copy.call_site();
  const auto entry = copy.entry ? tables_.layout().offset_of(*copy.entry) : std::nullopt;
  const Scope scope{.id = ids_.scope++,
                    .origin = callee.origin,
                    .function = parent.function,
                    .name = callee.name,
                    .parent = &parent,
                    .depth = parent.depth + 1,
                    .entry = entry.value_or(no_address),
                    .call_file = call.file,
                    .call_line = call.line};
  return inlined_scopes_.emplace_back(InlinedScope{scope, copy.die});
}

const Locations::Callee& Locations::callee_of(dwarf::Die copy) {
  const dwarf::Die abstract = copy.reference(dwarf::Attribute::abstract_origin);
  const auto [place, is_new] = callees_.try_emplace(abstract ? abstract : copy);
  if (is_new) {
    const dwarf::Declaration declared = dwarf::declaration_of(place->first);
    const std::string_view name = declared.linkage_name.empty() ? declared.name : declared.linkage_name;
    place->second = {name.empty() ? "??" : demangled(name), &functions_.origin(declared.identity)};
  }
  return place->second;
}

}  // namespace tracedec
