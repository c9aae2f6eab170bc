#include "symbolize/source_store.h"

#include "core/lines.h"
#include "symbolize/search_paths.h"

namespace tracedec {
namespace {

bool lies_in(std::string_view path, std::string_view prefix) {
  return path.starts_with(prefix) &&
         (path.size() == prefix.size() || prefix.ends_with('/') || path[prefix.size()] == '/');
}

}  // namespace

std::optional<std::string> SourceStore::mapped(std::string_view path) const {
  const Prefixes::value_type* best = nullptr;
  for (const auto& prefix : prefixes_) {
    if (lies_in(path, prefix.first) && (best == nullptr || prefix.first.size() >= best->first.size()))
      best = &prefix;
  }
  if (best == nullptr) return std::nullopt;
  const std::string rest(path.substr(best->first.size()));
  return rest.empty() ? best->second : below(best->second, rest);
}

const SourceFile& SourceStore::file(std::string_view recorded_path) {
  if (const auto known = files_.find(recorded_path); known != files_.end()) return known->second.source;
  const std::string recorded(recorded_path);
  Entry& entry = files_[recorded];
  const std::optional<std::string> moved = mapped(recorded);
  entry.source.path = moved.value_or(recorded);

  std::vector<std::string> places;
  if (moved) places.push_back(*moved);
  places.push_back(in_sysroot(symfs_, recorded));
  for (const std::string& place : places) {
    auto contents = MappedFile::open(place);
    if (!contents) continue;
    entry.contents = std::move(*contents);
    entry.source = {place, split_lines(entry.contents->bytes())};
    break;
  }
  return entry.source;
}

}  // namespace tracedec
