#include "stages/annotation/annotator.h"

#include <algorithm>
#include <tuple>

#include "core/block_table.h"
#include "core/calls.h"

namespace tracedec {

const Scope* Annotator::outermost_match(const Scope& innermost) {
  const Scope* found = nullptr;
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->parent) {
    if (matcher_.matches(*scope)) found = scope;
  }
  return found;
}

Annotator::Entry Annotator::entry_at(const Place& place) {
  const Location& location = locate(place);
  const Function& function = *location.scope->function;
  Entry entry{place, 0, {place.offset + function.link_bias, &location}};
  const Bytes bytes = code_.image(place.image).at(place.offset);
  const auto instruction = place.isa ? code_.instruction(*place.isa, bytes) : std::nullopt;
  if (!instruction) return entry;
  entry.length = instruction->length;
  entry.shown.text = symbols_.disassemble(*place.isa, bytes.first(entry.length), entry.shown.address);
  if (instruction->direct) {
    const Function& target =
        symbols_.function_at(place.image, place.offset + entry.length + instruction->displacement);
    const bool is_elsewhere = &target != &function || instruction->branch == Branch::call;
    if (is_elsewhere && target.coverage != Coverage::out_of_range) entry.shown.target = &target;
  }
  return entry;
}

void Annotator::add(const Place& place, const Weights& self, std::uint64_t taken, std::uint64_t not_taken) {
  sum_ += self;
  const Scope* scope = outermost_match(*locate(place).scope);
  if (scope == nullptr) return;
  const Entry entry = entry_at(place);
  auto& shown = bodies_[scope].try_emplace({place.offset, entry.shown.text}, entry).first->second.shown;
  shown.self += self;
  shown.taken += taken;
  shown.not_taken += not_taken;
}

void Annotator::add(const Block& block, const BlockSums& sums) {
  const std::size_t size = block.lengths.size();
  const bool has_condition =
      block.branch == Branch::conditional ||
      (is_aarch32(block.isa) && block.branch != Branch::none && sums.fallen_through > 0);
  Place place{block.image, block.offset, block.isa};
  for (std::size_t i = 0; i < size; place.offset += block.lengths[i++]) {
    Weights self;
    self.add(Weight::instructions, sums.executions);
    self.add(Weight::cycles, dealt_to(sums.cycles, i, i + 1, size));
    self.add(Weight::time, dealt_to(sums.duration_ns, i, i + 1, size));
    if (i + 1 < size || !has_condition) {
      add(place, self);
    } else {
      add(place, self, sums.executions - sums.undecided - sums.fallen_through, sums.fallen_through);
    }
  }
}

/// Reads on from the function's entry and from each instruction that ran, up to the next one that did. So a
/// cold part is there from its first instruction that ran, and data in the code misleads only that far.
void Annotator::add_unexecuted(const Scope& scope, Body& body) {
  const Function& function = *scope.function;
  if (function.coverage == Coverage::out_of_range) return;
  std::vector<Place> starts;
  for (const auto& [key, entry] : body) {
    if (entry.length > 0) starts.push_back({entry.place.image, key.first + entry.length, entry.place.isa});
  }
  if (starts.empty()) return;
  starts.push_back({starts.front().image, function.entry, starts.front().isa});

  for (Place place : starts) {
    place.image = code_.image(place.image).patched.value_or(place.image);
    const auto next = body.lower_bound({place.offset, {}});
    const std::uint64_t end = next != body.end() ? next->first.first : no_address;
    while (place.offset < end && &symbols_.function_at(place.image, place.offset) == &function) {
      const Entry entry = entry_at(place);
      if (entry.length == 0 || entry.length > end - place.offset) break;
      if (outermost_match(*entry.shown.location->scope) == &scope)
        body.try_emplace({place.offset, entry.shown.text}, entry);
      place.offset += entry.length;
    }
  }
}

Annotations Annotator::take(const Measures& measures, Weight weight) {
  Annotations all{{}, measures, weight, sum_};
  for (auto& [scope, body] : bodies_) {
    add_unexecuted(*scope, body);
    Annotation& annotation = all.bodies.emplace_back(Annotation{scope});
    for (auto& [key, entry] : body) {
      annotation.self += entry.shown.self;
      annotation.instructions.push_back(std::move(entry.shown));
    }
  }
  std::ranges::sort(all.bodies, {}, [&](const Annotation& body) {
    return std::tuple(~body.self[weight], body.scope->function->image, body.instructions.front().address);
  });
  return all;
}

}  // namespace tracedec
