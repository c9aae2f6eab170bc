#include "symbolize/dwarf/inline_tree.h"

#include <algorithm>

namespace tracedec::dwarf {

SourceLine InlineTree::Copy::call_site() const {
  const auto file = die.number(Attribute::call_file);
  return {file ? die.unit->file_name(*file) : std::string_view(),
          static_cast<std::uint32_t>(die.number(Attribute::call_line).value_or(0))};
}

InlineTree::InlineTree(Die subprogram) {
  struct Context {
    std::optional<std::uint32_t> copy{};
    std::uint32_t depth = 0;
    bool foreign = false;  // Inside a nested function, which has a tree of its own.
  };
  std::vector<Context> contexts(1);  // For each entry from the subprogram on.
  std::vector<RangeMap<std::uint32_t>::Entry> layers;
  const std::uint32_t count = subprogram.unit->die_count();
  for (Die die{subprogram.unit, subprogram.index + 1};
       die.index < count && die.unit->has_room_for_ranges(layers.size()); ++die.index) {
    const Die parent = die.parent();
    if (!parent || parent.index < subprogram.index) break;
    Context context = contexts[parent.index - subprogram.index];
    context.foreign |= die.tag() == Tag::subprogram;
    if (!context.foreign && die.tag() == Tag::inlined_subroutine &&
        die.unit->allows_inlining(++context.depth)) {
      Copy& copy = copies_.emplace_back(Copy{die, context.copy});
      context.copy = copies_.size() - 1;
      const std::vector<AddressRange> ranges = die.ranges();
      for (const AddressRange& range : ranges) layers.push_back({range.start, range.end, *context.copy});
      if (!ranges.empty()) {
        const bool has_distance = die.number(Attribute::entry_pc).has_value();
        copy.entry = entry_of(die, has_distance ? ranges.front().start
                                                : std::ranges::min(ranges, {}, &AddressRange::start).start);
      }
    }
    contexts.push_back(context);
  }
  innermost_ = RangeMap<std::uint32_t>(layers);
}

std::optional<std::uint32_t> InlineTree::copy_at(std::uint64_t address) const {
  const auto* entry = innermost_.at(address);
  return entry != nullptr ? std::optional(entry->value) : std::nullopt;
}

std::optional<std::uint64_t> InlineTree::next_change(std::uint64_t address) const {
  if (const auto* entry = innermost_.at(address)) return entry->end;
  const auto* next = innermost_.after(address);
  return next != nullptr ? std::optional(next->start) : std::nullopt;
}

}  // namespace tracedec::dwarf
