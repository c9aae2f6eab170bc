#include "stages/sampled/outputs.h"

#include <algorithm>

#include "stages/profile/call_tree.h"
#include "stages/profile/tree.h"
#include "stages/sampled/weights.h"

namespace tracedec::sampled {

Profile make_profile(Locator& locator, InlineFrames& frames, Detail detail) {
  ProfileTree tree(detail);
  std::vector<Profile::Thread> threads;
  locator.for_each([&](const Located& sample) {
    const RecordedSample& recorded = sample.recorded;
    threads.resize(std::max<std::size_t>(threads.size(), sample.thread + 1));
    threads[sample.thread] = {known(recorded.pid), known(recorded.tid),
                              recorded.tid == 0 ? known(recorded.cpu) : std::nullopt, sample.comm};
    Profile::NodeId node = Profile::root;
    for (const Location* location : sample.stack) node = tree.node_at(node, frames.coarse(*location));
    tree.count_of(sample.thread, node).self += weights_of(sample);
  });
  Profile profile = tree.take();
  locator.for_each_arc([&](const Located& arc) {
    profile.arcs.push_back({arc.stack.front(), arc.stack.back(), weights_of(arc)});
  });
  profile.threads = std::move(threads);
  profile.measures = measures_of(locator.source());
  return profile;
}

void write_samples(Locator& locator, FrameFilter& filter, TimelineWriter& writer) {
  struct Kept {
    RecordedSample recorded;
    std::uint64_t ip;
    std::string_view comm;
    std::uint32_t thread;
    CallTree::Path path;
    Weights weights;
  };
  CallTree stacks({});
  std::vector<Kept> all;
  locator.for_each([&](const Located& sample) {
    CallTree::Path path = CallTree::empty;
    for (const Location* location : sample.stack) path = stacks.extended(path, *location);
    all.push_back(
        {sample.recorded, sample.recorded.ip(), sample.comm, sample.thread, path, weights_of(sample)});
  });
  std::ranges::stable_sort(all, {}, [](const Kept& kept) { return kept.recorded.time_ns; });

  const Measures measures = measures_of(locator.source());
  std::vector<StackPart> stack;
  for (const auto& [recorded, ip, comm, thread, path, weights] : all) {
    stack.clear();
    for (CallTree::Path rest = path; rest != CallTree::empty; rest = stacks[rest].before)
      stack.push_back({stacks[rest].site});
    if (filter.is_active()) {
      std::ranges::reverse(stack);
      if (!filter.cut(stack)) continue;
      std::ranges::reverse(stack);
    }
    const SampledEvent& event = locator.source().events[recorded.event];
    Sample sample{recorded.time_ns, ip,       stacks[path].site, stack, {}, {}, event.name,
                  recorded.period,  &weights, &measures};
    if (event.measures == Weight::instructions) sample.instructions = recorded.period;
    if (event.measures == Weight::cycles) sample.cycles = recorded.period;
    writer.write({.cpu = known(recorded.cpu),
                  .pid = known(recorded.pid),
                  .tid = known(recorded.tid),
                  .comm = comm,
                  .thread = thread},
                 sample);
    if (!writer.is_open()) return;
  }
}

}  // namespace tracedec::sampled
