#include "stages/frame_filter.h"

#include <algorithm>

namespace tracedec {

std::uint32_t FrameFilter::level(std::uint32_t outer, const Scope& scope) {
  if (outer > 0) return outer + 1 + (counts_inlined_ ? scope.depth : 0);
  return step(scope.is_inlined() ? level(0, *scope.parent) : 0, scope);
}

bool FrameFilter::cut(std::vector<StackPart>& stack) {
  std::uint32_t reached = 0;
  std::vector<const Scope*> scopes;
  for (std::size_t i = 0; i < stack.size(); ++i) {
    for (const Scope* scope = stack[i].location->scope; scope != nullptr; scope = scope->parent)
      scopes.push_back(scope);
    for (; !scopes.empty() && reached < depth_; scopes.pop_back()) reached = step(reached, *scopes.back());
    stack[i].hidden = static_cast<std::uint32_t>(scopes.size());
    if (reached == depth_) stack.resize(i + 1);
  }
  return reached > 0;
}

void FrameFilter::enter(const ThreadView& thread) {
  const Location* site = thread.stack.back().call_site;
  const std::uint32_t outer = thread.stack.size() > 1 ? level(thread, *site->scope) : 0;
  outer_levels_[thread.index].push_back(outer);
}

}  // namespace tracedec
