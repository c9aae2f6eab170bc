#include "symbolize/symbols/outline.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "symbolize/dwarf/declaration.h"

namespace tracedec {
namespace {

std::vector<Outline::Stretch> stretches_of(ImageTables& tables, Locations& locations) {
  std::vector<Outline::Stretch> stretches;
  dwarf::DebugInfo* debug_info = tables.debug_info();
  if (debug_info == nullptr) return stretches;
  for (const auto [start, end] : debug_info->line_ranges()) {
    const auto offset = tables.layout().offset_of(start);
    if (!offset) continue;
    // An inlined copy need not begin with a row.
    for (std::uint64_t at = *offset, left = end - start; left > 0;) {
      const std::uint64_t size = std::min(left, locations.rest_of_copy(at));
      stretches.push_back({at, at + size, &locations.at(at)});
      at += size;
      left -= size;
    }
  }
  return stretches;
}

/// For assembly and terse debug information, which do not say where a function begins.
std::unordered_map<const Origin*, dwarf::SourceLine> lowest_lines(
    const std::vector<Outline::Stretch>& stretches) {
  std::unordered_map<const Origin*, dwarf::SourceLine> lowest;
  const auto note = [&](const Scope& scope, dwarf::SourceLine source) {
    if (source.line == 0) return;
    dwarf::SourceLine& known = lowest.try_emplace(scope.origin, source).first->second;
    if (source.line < known.line && source.file == known.file) known = source;
  };
  for (const Outline::Stretch& stretch : stretches) {
    const Scope* scope = stretch.location->scope;
    note(*scope, {stretch.location->file, stretch.location->line});
    for (; scope->is_inlined(); scope = scope->parent)
      note(*scope->parent, {scope->call_file, scope->call_line});
  }
  return lowest;
}

}  // namespace

Outline read_outline(ImageTables& tables, Locations& locations) {
  Outline outline{stretches_of(tables, locations)};
  auto lowest = lowest_lines(outline.stretches);
  std::unordered_set<const Scope*> seen;
  for (const Outline::Stretch& stretch : outline.stretches) {
    const Scope* scope = stretch.location->scope;
    if (scope->function->coverage != Coverage::named) continue;
    for (; scope != nullptr && seen.insert(scope).second; scope = scope->parent) {
      const dwarf::Die die = locations.die_of(*scope);
      dwarf::SourceLine source = die ? dwarf::definition_of(die) : dwarf::SourceLine{};
      if (source.line == 0 || source.file.empty()) source = lowest[scope->origin];
      outline.definitions.push_back({scope, source.file, source.line});
    }
  }
  return outline;
}

}  // namespace tracedec
