#include "formats/html/catalog.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>

#include "core/names.h"

namespace tracedec::html {
namespace {

std::string row_json(const Report::Row& row, Catalog::Number number, const Scales& scales) {
  return fmt::format("[{},{:d},{},{},{}]", number, row.function == nullptr, row.calls, scales.json(row.self),
                     scales.json(row.total));
}

}  // namespace

Catalog::Catalog(const Contents& contents, const Scales& scales) : scales_(scales) {
  choose(contents);
  link(contents);
}

void Catalog::choose(const Contents& contents) {
  std::vector<const Report::Row*> rows;
  rows.reserve(contents.by_inline.rows.size());
  for (const Report::Row& row : contents.by_inline.rows) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater(),
                           [&](const Report::Row* row) { return scales_.importance(row->total); });

  std::map<std::string_view, std::size_t> image_numbers;
  std::size_t used = 0;
  for (const Report::Row* row : rows) {
    used += 2 * row_json(*row, static_cast<Number>(size()), scales_).size();  // It may be in both tables.
    if (used > room_for_functions) break;
    if (!by_name_.try_emplace({row->name, row->image}, size()).second) continue;
    const auto [image, is_new] = image_numbers.try_emplace(row->image, images_.size());
    if (is_new) used += images_.emplace_back(string_of(row->image)).size();
    const std::string label = contents.full_names ? row->name : shortened(without_parameters(row->name));
    entries_.push_back(fmt::format("[{},{}{}]", image->second, string_of(label),
                                   label == row->name ? "" : ',' + string_of(row->name)));
    used += entries_.back().size();
  }
}

/// Copies of one function may differ in how much of its name they have. A report has the longest.
void Catalog::link(const Contents& contents) {
  std::unordered_set<const Scope*> scopes;
  for (const Profile* profile : {&contents.stacks, &contents.lines}) {
    for (const Profile::Node& node : std::span(profile->nodes).subspan(1)) scopes.insert(node.scope);
  }
  const auto name_of = [](const Scope& scope) {
    return Name(scope.is_inlined() ? scope.name : scope.function->name, scope.function->image);
  };
  std::unordered_map<const Origin*, std::pair<std::size_t, Name>> longest;
  for (const Scope* scope : scopes) {
    const Name name = name_of(*scope);
    if (!by_name_.contains(name)) continue;
    longest[scope->origin] = std::max(longest[scope->origin], {name.first.size(), name});
  }
  for (const auto& [origin, name] : longest) by_origin_[origin] = by_name_.at(name.second);

  std::map<Name, Number> other_names;
  for (const Scope* scope : scopes) {
    const std::optional<Number> number = find(scope->origin);
    if (!number) continue;
    Number& lowest = other_names.try_emplace(name_of(*scope), *number).first->second;
    lowest = std::min(lowest, *number);
  }
  by_name_.merge(other_names);
}

std::optional<Catalog::Number> Catalog::find(const Origin* origin) const {
  const auto found = by_origin_.find(origin);
  return found != by_origin_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Catalog::Number> Catalog::find(const Report::Row& row) const {
  const auto found = by_name_.find({row.name, row.image});
  return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
}

std::string Catalog::table_json(const Report& report) const {
  std::vector<std::string> rows;
  Weights rest;
  for (const Report::Row& row : report.rows) {
    if (const std::optional<Number> number = find(row)) {
      rows.push_back(row_json(row, *number, scales_));
    } else {
      rest += row.self;
    }
  }
  return fmt::format(R"({{"rows":{},"leftOut":{},"leftOutSelf":{}}})", array_of(rows),
                     report.rows.size() - rows.size(), scales_.json(rest));
}

}  // namespace tracedec::html
