#include "stages/profile/call_graph.h"

#include <set>
#include <tuple>

#include "core/by_id.h"
#include "stages/function_name.h"
#include "stages/profile/descent.h"

namespace tracedec {
namespace {

using NodeId = Profile::NodeId;

std::uint32_t origin_of(const Profile::Node& node) { return node.scope->function->origin->id; }

Profile::Node node_at(const Location& location) {
  return {.line = location.line, .scope = location.scope, .file = location.file};
}

/// By origin.
ById<CallGraph::Name> names_of(const Profile& profile) {
  ById<CallGraph::Name> names;
  std::set<std::tuple<std::uint32_t, std::string_view, std::uint32_t>> lines;
  for (const Profile::Arc& arc : profile.arcs) {
    for (const Function* function : {arc.site->scope->function, arc.callee->scope->function}) {
      CallGraph::Name& name = names[function->origin->id];
      name = {.image = function->image, .function = fuller_name(name.function, function->name)};
    }
  }
  for (const Profile::Node& node : std::span(profile.nodes).subspan(1)) {
    if (node.scope->is_inlined()) continue;
    CallGraph::Name& name = names[origin_of(node)];
    name.image = node.scope->function->image;
    if (name.function.data() != node.scope->name.data())
      name.function = fuller_name(name.function, node.scope->name);
    if (node.line > 0) lines.emplace(origin_of(node), node.file, node.line);
  }
  // A function's own scope also has stray lines of other files.
  ById<std::ptrdiff_t> most;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto [origin, file, line] = *first;
    const auto end = lines.upper_bound({origin, file, UINT32_MAX});
    if (const auto count = std::distance(std::exchange(first, end), end); count > most[origin]) {
      most[origin] = count;
      names[origin].start = {file, line};
    }
  }
  return names;
}

/// Finds each node's entries in the graph, comparing text only the first time.
class Index {
 public:
  Index(const Profile& profile, CallGraph& graph) : names_(names_of(profile)), graph_(graph) {}

  CallGraph::Site& site(const Profile::Node& node) {
    CallGraph::Site*& known = sites_[{origin_of(node), node.line, node.file.data()}];
    if (known == nullptr) known = &graph_.functions[names_[origin_of(node)]][{node.file, node.line}];
    return *known;
  }

  CallGraph::Arc& arc(const Profile::Node& caller, const Profile::Node& callee) {
    CallGraph::Site& from =
        caller.scope != nullptr ? site(caller) : graph_.functions[{.function = "[stack bottom]"}][{}];
    CallGraph::Arc*& known = arcs_[{&from, origin_of(callee)}];
    if (known == nullptr) known = &from.callees[names_[origin_of(callee)]];
    return *known;
  }

 private:
  ById<CallGraph::Name> names_;
  CallGraph& graph_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, const char*>, CallGraph::Site*> sites_;
  std::map<std::pair<const CallGraph::Site*, std::uint32_t>, CallGraph::Arc*> arcs_;
};

}  // namespace

CallGraph make_call_graph(const Profile& profile) {
  CallGraph graph{.measures = profile.measures};
  Index index(profile, graph);
  // Viewers add up a function's cost from its callers' if it has any, so the lowest frames get one too.
  const auto is_callee = [&](const Profile::Node& node) {
    return profile.measures.stacks && !node.scope->is_inlined() &&
           (node.parent != Profile::root || profile.arcs.empty());
  };
  for (const Profile::Count& count : profile.counts) {
    const Profile::Node& node = profile.nodes[count.node];
    graph.sum += count.self;
    if (count.self != Weights{}) index.site(node).self += count.self;
    if (count.calls > 0 && is_callee(node)) index.arc(profile.nodes[node.parent], node).calls += count.calls;
  }

  for (const auto& [site, callee, total] : profile.arcs) {
    CallGraph::Arc& arc = index.arc(node_at(*site), node_at(*callee));
    arc.calls += total[Weight::samples];
    arc.total += total;
  }

  const std::vector<Weights> totals = totals_of(profile);
  ById<std::uint32_t> running;  // By origin.
  descend(
      profile,
      [&](NodeId id) {
        const Profile::Node& node = profile.nodes[id];
        if (node.scope->is_inlined()) return;
        const bool is_outermost = running[origin_of(node)]++ == 0;
        if (is_outermost && is_callee(node) && totals[id] != Weights{})
          index.arc(profile.nodes[node.parent], node).total += totals[id];
      },
      [&](NodeId id) {
        if (!profile.nodes[id].scope->is_inlined()) --running[origin_of(profile.nodes[id])];
      });
  return graph;
}

}  // namespace tracedec
