#include <ctime>

#include <doctest/doctest.h>

#include "perf_file.h"

namespace tracedec::test {
namespace {

using Stack = std::vector<std::uint64_t>;

std::vector<Stack> stacks_of(const Recording& recording) {
  std::vector<Stack> stacks;
  recording.sample_source.for_each(
      [&](const RecordedSample& sample) { stacks.emplace_back(sample.stack.begin(), sample.stack.end()); });
  return stacks;
}

TEST_CASE("a caller's address lies in its call, but not the one at which the kernel was entered") {
  PerfFile file({event(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)});
  file.add(record(PERF_RECORD_SAMPLE, Fields().words({0xf00, 6, PERF_CONTEXT_KERNEL, 0xf04, 0xf20,
                                                      PERF_CONTEXT_USER, 0x100, 0x200})));
  file.add(record(PERF_RECORD_SAMPLE, Fields().words({0x300, 0})));
  CHECK(stacks_of(read(file)) == std::vector<Stack>{{0xf00, 0xf1f, 0x100, 0x1ff}, {0x300}});
}

TEST_CASE("a sample in the kernel whose chain has only the program's part keeps all of that") {
  PerfFile file({event(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)});
  file.add(record(PERF_RECORD_SAMPLE, Fields().words({0xf00, 3, PERF_CONTEXT_USER, 0x100, 0x200}),
                  PERF_RECORD_MISC_KERNEL));
  CHECK(stacks_of(read(file)) == std::vector<Stack>{{0xf00, 0x100, 0x1ff}});
}

TEST_CASE("a JIT's times are the recording's only if that has the monotonic clock") {
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    Event timed = event(with_time);
    timed.attr.use_clockid = 1;
    timed.attr.clockid = clock;
    CHECK(read(PerfFile({timed})).sideband.jit_moment(5, false).has_value() == (clock == CLOCK_MONOTONIC));
  }
}

TEST_CASE("the processor's record of calls gives the program's callers") {
  Event lbr = event(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
  lbr.attr.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
  PerfFile file({lbr});
  file.add(record(PERF_RECORD_SAMPLE, Fields().words({0x100, 3, PERF_CONTEXT_USER, 0x100, 0xbad, 2, 0x210,
                                                      0xf0, 0, 0x310, 0x200, 0})));
  CHECK(stacks_of(read(file)) == std::vector<Stack>{{0x100, 0x210, 0x310}});
}

TEST_CASE("on a hybrid CPU, each kind of core has its own event, and both count cycles") {
  std::vector<Event> events;
  for (const std::uint64_t pmu : {4, 10}) {
    events.push_back(event(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD, {pmu}));
    events.back().attr.type = PERF_TYPE_HARDWARE;
    events.back().attr.config = pmu << 32 | PERF_COUNT_HW_CPU_CYCLES;
  }
  PerfFile file(events);
  file.feature(16, Fields().u32(2).u32(4).counted_text("cpu_core").u32(10).counted_text("cpu_atom"));
  file.add(record(PERF_RECORD_SAMPLE, Fields().words({10, 0x100, 700})));
  file.add(record(PERF_RECORD_SAMPLE, Fields().words({4, 0x100, 900})));
  const Recording recording = read(file);
  std::map<std::string, std::uint64_t> cycles;
  recording.sample_source.for_each([&](const RecordedSample& sample) {
    const SampledEvent& sampled = recording.sample_source.events.at(sample.event);
    if (sampled.measures == Weight::cycles) cycles[sampled.name] += sample.period;
  });
  CHECK(cycles == std::map<std::string, std::uint64_t>{{"cpu_atom/cycles/", 700}, {"cpu_core/cycles/", 900}});
}

}  // namespace
}  // namespace tracedec::test
