#include "core/code_changes.h"

#include <algorithm>

namespace tracedec {

CodeChanges::CodeChanges(std::vector<Change> changes) : changes_(std::move(changes)) {
  std::erase_if(changes_, [](const Change& change) { return change.mapping.start >= change.mapping.end; });
  std::ranges::stable_sort(changes_, {}, &Change::from);
  std::vector<std::uint64_t> edges;
  for (const auto& [from, mapping] : changes_) {
    edges.insert(edges.end(), {mapping.start, mapping.end});
    biases_.emplace_back(mapping.image, mapping.bias());
  }
  std::ranges::sort(biases_);
  std::ranges::sort(edges);
  for (const std::uint64_t edge : edges) {
    if (cells_.empty() || cells_.back().start != edge) cells_.push_back({edge});
  }

  for (std::uint32_t index = 0; index < changes_.size(); ++index) {
    Change& change = changes_[index];
    bool hides = false;
    for (auto cell = std::ranges::lower_bound(cells_, change.mapping.start, {}, &Cell::start);
         cell->start < change.mapping.end; ++cell) {
      hides = hides || !cell->changes.empty();
      cell->changes.push_back(index);
    }
    if (!hides) change.from = 0;
    if (change.from > last_change(change.from)) moments_.push_back(change.from);
  }
}

const CodeChanges::Change* CodeChanges::visible(const Cell& cell, Moment moment) const {
  const auto next = std::ranges::upper_bound(cell.changes, moment, {},
                                             [&](std::uint32_t index) { return changes_[index].from; });
  return next != cell.changes.begin() ? &changes_[*std::prev(next)] : nullptr;
}

std::optional<Mapping> CodeChanges::find(std::uint64_t address, Moment moment,
                                         std::optional<Mapping> below) const {
  if (below && below->is_plain_file) return below;
  auto next = std::ranges::upper_bound(cells_, address, {}, &Cell::start);
  const Change* change = next != cells_.begin() ? visible(*std::prev(next), moment) : nullptr;
  std::optional<Mapping> found = change != nullptr ? change->mapping : below;
  for (; found && next != cells_.end() && next->start < found->end; ++next) {
    if (visible(*next, moment) == change) continue;
    found->end = next->start;
    found->may_overhang = false;
  }
  return found;
}

std::optional<std::uint64_t> CodeChanges::bias_of(ImageId image) const {
  const auto found = std::ranges::lower_bound(biases_, std::pair{image, std::uint64_t{0}});
  return found != biases_.end() && found->first == image ? std::optional(found->second) : std::nullopt;
}

Moment CodeChanges::last_change(Moment moment) const {
  const auto next = std::ranges::upper_bound(moments_, moment);
  return next != moments_.begin() ? *std::prev(next) : 0;
}

std::optional<Moment> CodeChanges::next_change(Moment moment) const {
  const auto next = std::ranges::upper_bound(moments_, moment);
  return next != moments_.end() ? std::optional(*next) : std::nullopt;
}

}  // namespace tracedec
