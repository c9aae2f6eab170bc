#include "stages/line_coverage.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "stages/call_rules.h"

namespace tracedec {
namespace {

/// How often each instruction ran.
class Executions {
 public:
  explicit Executions(const BranchCounts& counts) {
    std::map<std::uint64_t, std::uint64_t> changes;
    for (const auto& [range, count] : counts.ranges) {
      changes[range.first] += count;
      changes[range.last + 1] -= count;
    }
    for (const auto& [offset, change] : changes) levels_.push_back({offset, levels_.back().count + change});
  }

  std::uint64_t at(std::uint64_t offset) const { return level_at(offset)->count; }

  std::uint64_t most(std::uint64_t start, std::uint64_t end) const {
    std::uint64_t count = 0;
    for (auto level = level_at(start); level != levels_.end() && level->from < end; ++level)
      count = std::max(count, level->count);
    return count;
  }

 private:
  struct Level {
    std::uint64_t from = 0;
    std::uint64_t count = 0;
  };

  std::vector<Level>::const_iterator level_at(std::uint64_t offset) const {
    return std::prev(std::ranges::upper_bound(levels_, offset, {}, &Level::from));
  }

  std::vector<Level> levels_{{}};
};

bool lies_in(const Scope* inner, const Scope& outer) {
  while (inner != nullptr && inner != &outer) inner = inner->parent;
  return inner != nullptr;
}

class Coverer {
 public:
  Coverer(const CoveredImage& image, const Code& code, Symbols& symbols, const CoverageOf& coverage_of)
      : image_(image), code_(code), symbols_(symbols), coverage_of_(coverage_of), executions_(image.counts) {
    for (const auto& [edge, count] : image.counts.edges) {
      if (edge.branch == Branch::conditional) taken_[edge.from] += count;
      if (edge.from != BranchCounts::outside) edges_by_target_.emplace(edge.to, std::pair(edge, count));
    }
  }

  void add() {
    for (const Outline::Stretch& stretch : image_.outline.stretches) add_stretch(stretch);
    for (const Outline::Definition& definition : image_.outline.definitions) add_scope(definition);
    for (const auto& [place, count] : lines_)
      std::get<FileCoverage*>(place)->lines[std::get<2>(place)] += count;
  }

 private:
  void add_stretch(const Outline::Stretch& stretch) {
    const Location& location = *stretch.location;
    const std::uint64_t count = executions_.most(stretch.start, stretch.end);
    if (count > 0) note_executions(*location.scope, count);
    if (location.line == 0 || location.file.empty()) return;
    raise_line(*location.scope, location.file, location.line, count);
    if (image_.isa) add_decisions(stretch);
  }

  void note_executions(const Scope& innermost, std::uint64_t count) {
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->parent) {
      std::uint64_t& least = least_executions_.try_emplace(scope, count).first->second;
      least = std::min(least, count);
    }
  }

  void raise_line(const Scope& scope, std::string_view file, std::uint32_t line, std::uint64_t count) {
    std::uint64_t& most = lines_[{&scope, &coverage_of_(file), line}];
    most = std::max(most, count);
  }

  void add_decisions(const Outline::Stretch& stretch) {
    const std::uint64_t end = std::min<std::uint64_t>(stretch.end, image_.bytes.size());
    for (std::uint64_t offset = stretch.start; offset < end;) {
      const auto instruction = code_.instruction(*image_.isa, image_.bytes.subspan(offset));
      if (!instruction) return;
      if (instruction->branch == Branch::conditional) {
        const std::uint64_t executions = executions_.at(offset);
        const std::uint64_t taken = count_in(taken_, offset);
        const std::uint64_t known = taken + count_in(image_.counts.undecided, offset);
        coverage_of_(stretch.location->file)
            .decisions[stretch.location->line]
            .push_back({executions, taken, executions - std::min(executions, known)});
      }
      offset += instruction->length;
    }
  }

  static std::uint64_t count_in(const std::map<std::uint64_t, std::uint64_t>& counts, std::uint64_t offset) {
    const auto found = counts.find(offset);
    return found != counts.end() ? found->second : 0;
  }

  /// A line whose only code is that of an inlined function ran as often as that was entered.
  void add_scope(const Outline::Definition& definition) {
    const Scope& scope = *definition.scope;
    const auto [entries, calls] = entries_of(scope);
    if (scope.is_inlined() && scope.call_line != 0 && !scope.call_file.empty())
      raise_line(*scope.parent, scope.call_file, scope.call_line, entries);
    if (definition.line != 0 && !definition.file.empty())
      coverage_of_(definition.file).calls[{definition.line, scope.name}] += calls;
  }

  struct Entries {
    std::uint64_t all = 0;
    std::uint64_t calls = 0;  // Without those that go on with a call that has been counted.
  };

  Entries entries_of(const Scope& scope) {
    const auto least = least_executions_.find(&scope);
    if (least == least_executions_.end()) return {};
    std::uint64_t entries = scope.entry != no_address ? executions_.at(scope.entry) : 0;
    std::uint64_t continued = 0;
    for (auto [at, end] = edges_by_target_.equal_range(scope.entry); at != end; ++at) {
      const auto& [edge, count] = at->second;
      const Scope& source = *symbols_.locate(image_.id, edge.from).scope;
      const bool jumps = edge.branch == Branch::jump || edge.branch == Branch::conditional;
      // A function that begins with a loop comes back to its entry without being called again.
      if (jumps && lies_in(&source, scope) && (!scope.is_inlined() || edge.from >= edge.to)) {
        entries -= std::min(entries, count);
      } else if (!scope.is_inlined() && continues_call(source, scope, true)) {
        continued += count;
      }
    }
    // The optimiser may lead into a copy past its entry, and a trace may begin anywhere.
    if (entries == 0) entries = scope.is_inlined() ? least->second : 1;
    return {entries, scope.is_inlined() && !is_called(scope) ? 0 : entries - std::min(entries, continued)};
  }

  const CoveredImage& image_;
  const Code& code_;
  Symbols& symbols_;
  const CoverageOf& coverage_of_;
  Executions executions_;
  std::map<std::uint64_t, std::uint64_t> taken_;
  std::multimap<std::uint64_t, std::pair<BranchCounts::Edge, std::uint64_t>> edges_by_target_;
  std::unordered_map<const Scope*, std::uint64_t> least_executions_;  // Of the stretches in it that ran.
  std::map<std::tuple<const Scope*, FileCoverage*, std::uint32_t>, std::uint64_t> lines_;
};

}  // namespace

void add_coverage(const CoveredImage& image, const Code& code, Symbols& symbols,
                  const CoverageOf& coverage_of) {
  Coverer(image, code, symbols, coverage_of).add();
}

}  // namespace tracedec
