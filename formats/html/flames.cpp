#include "formats/html/flames.h"

#include <queue>
#include <tuple>
#include <unordered_map>

#include <fmt/core.h>

namespace tracedec::html {
namespace {

using FlameId = std::uint32_t;
constexpr FlameId root = 0;

/// From this depth on, a function that calls itself, directly or not, comes back to its own frame. So the
/// work at the end of a long recursion stays in sight.
constexpr std::uint32_t folding_depth = 48;
constexpr std::uint32_t greatest_depth = 200;
constexpr std::size_t most_frames = 20'000;

struct Flame {
  FlameId parent = root;
  std::uint32_t depth = 0;
  std::uint32_t label = 0;  ///< Twice the function's number, plus one if it is inlined.
  Weights self{};
  Weights total{};
  std::vector<FlameId> children{};
};

class Flames {
 public:
  Flames(const Profile& profile, const Catalog& catalog) {
    struct Place {
      FlameId flame = root;
      bool is_cut = false;  // It lies somewhere below that flame.
    };
    std::vector<Place> places(profile.nodes.size());
    for (std::size_t node = 1; node < places.size(); ++node) {
      const Place caller = places[profile.nodes[node].parent];
      const Scope& scope = *profile.nodes[node].scope;
      const std::optional<Catalog::Number> number = catalog.find(scope.origin);
      places[node] = caller.is_cut || !number || all_[caller.flame].depth == greatest_depth
                         ? Place{caller.flame, true}
                         : Place{callee(caller.flame, 2 * *number + (scope.is_inlined() ? 1 : 0))};
    }
    for (const Profile::Count& count : profile.counts) {
      const Place place = places[count.node];
      all_[place.flame].total += count.self;
      if (!place.is_cut) all_[place.flame].self += count.self;
    }
    for (std::size_t id = all_.size(); id-- > 1;) all_[all_[id].parent].total += all_[id].total;
  }

  const Flame& operator[](FlameId id) const { return all_[id]; }
  bool has_folded() const { return has_folded_; }

 private:
  FlameId callee(FlameId caller, std::uint32_t label) {
    const auto [entry, is_new] = callees_.try_emplace(std::uint64_t{caller} << 32 | label, all_.size());
    if (!is_new) return entry->second;
    for (FlameId above = caller; all_[above].depth >= folding_depth; above = all_[above].parent) {
      if (all_[above].label != label) continue;
      has_folded_ = true;
      return entry->second = above;
    }
    all_[caller].children.push_back(entry->second);
    all_.push_back({caller, all_[caller].depth + 1, label});
    return entry->second;
  }

  std::vector<Flame> all_{Flame{}};
  std::unordered_map<std::uint64_t, FlameId> callees_;  // By caller and label.
  bool has_folded_ = false;
};

}  // namespace

std::string flames_json(const Profile& profile, const Catalog& catalog, const Scales& scales) {
  const Flames flames(profile, catalog);
  // The widest frame whose caller is written comes next. Callers and labels settle ties, so ids never do.
  using Candidate = std::tuple<double, std::size_t, std::uint32_t, FlameId>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  candidates.emplace(0, 0, 0, root);
  std::vector<std::string> frames;
  for (std::size_t used = 0; !candidates.empty() && used < room_for_flames && frames.size() < most_frames;) {
    const auto [rank, caller, label, id] = candidates.top();
    candidates.pop();
    for (const FlameId child : flames[id].children) {
      const double importance = scales.importance(flames[child].total);
      if (importance > 0) candidates.emplace(-importance, frames.size(), flames[child].label, child);
    }
    frames.push_back(fmt::format("[{},{},{},{},{}]", caller, label / 2, label % 2,
                                 scales.json(flames[id].self), scales.json(flames[id].total)));
    used += frames.back().size();
  }
  return fmt::format(R"({{"frames":{},"foldedFrom":{}}})", array_of(frames),
                     flames.has_folded() ? std::to_string(folding_depth) : "null");
}

}  // namespace tracedec::html
