#include "formats/profiles/folded.h"

#include <algorithm>
#include <unordered_map>

#include "core/by_id.h"
#include "core/names.h"
#include "formats/text/text.h"

namespace tracedec {
namespace {

using NodeId = Profile::NodeId;

/// A profile's nodes, merged by name.
struct Flame {
  const std::string* name = nullptr;
  std::uint64_t weight = 0;
  std::vector<NodeId> children{};
};

class Names {
 public:
  explicit Names(bool full) : full_(full) {}

  /// The same entry for equal names.
  const std::pair<const std::string, std::uint32_t>& of(const Scope& scope) {
    auto*& known = by_scope_[scope.id];
    if (known != nullptr) return *known;
    std::string name = text::printable(full_ ? std::string(scope.name) : shortened(scope.name));
    std::ranges::replace(name, ';', ':');
    if (scope.is_inlined()) name += "_[i]";
    return *(known = &*numbers_.try_emplace(std::move(name), numbers_.size()).first);
  }

 private:
  bool full_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  ById<const std::pair<const std::string, std::uint32_t>*> by_scope_;
};

std::vector<Flame> merge(const Profile& profile, Weight weight, Names& names) {
  std::vector<Flame> flames(1);
  std::vector<NodeId> flame_of(profile.nodes.size());
  std::unordered_map<std::uint64_t, NodeId> by_parent_and_name;
  for (NodeId node = 1; node < profile.nodes.size(); ++node) {
    const NodeId parent = flame_of[profile.nodes[node].parent];
    const auto& [name, number] = names.of(*profile.nodes[node].scope);
    const auto [entry, is_new] =
        by_parent_and_name.try_emplace(std::uint64_t{parent} << 32 | number, flames.size());
    flame_of[node] = entry->second;
    if (!is_new) continue;
    flames[parent].children.push_back(entry->second);
    flames.push_back({&name});
  }
  for (const Profile::Count& count : profile.counts)
    flames[flame_of[count.node]].weight += count.self[weight];
  return flames;
}

}  // namespace

void write_folded(const Profile& profile, Weight weight, bool full_names, Output& output) {
  Names names(full_names);
  std::vector<Flame> flames = merge(profile, weight, names);
  std::string stack;
  // Each with the size of its callers' text.
  std::vector<std::pair<NodeId, std::size_t>> to_do{{Profile::root, 0}};
  while (!to_do.empty() && output.is_open()) {
    const auto [id, size] = to_do.back();
    to_do.pop_back();
    Flame& flame = flames[id];
    stack.resize(size);
    if (id != Profile::root) stack.append(size > 0 ? ";" : "").append(*flame.name);
    if (flame.weight > 0) {
      output.write(stack);
      output.write(' ' + std::to_string(flame.weight) + '\n');
    }
    std::ranges::sort(flame.children, [&](NodeId a, NodeId b) { return *flames[a].name > *flames[b].name; });
    for (const NodeId child : flame.children) to_do.emplace_back(child, stack.size());
  }
}

}  // namespace tracedec
