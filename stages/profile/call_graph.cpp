#include "stages/profile/call_graph.h"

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
    const bool is_earlier = std::tie(node.line, node.file) < std::tie(name.start.number, name.start.file);
    if (node.line > 0 && (name.start.number == 0 || is_earlier)) name.start = {node.file, node.line};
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
    CallGraph::Site& from = site(caller);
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
  const auto is_callee = [](const Profile::Node& node) {
    return !node.scope->is_inlined() && node.parent != Profile::root;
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
