// What the generator cannot record: kernels, filters, missing code and foreign runtimes.

#include <map>

#include <doctest/doctest.h>

#include "stages/calls/bundle.h"
#include "stages/calls/stage.h"
#include "stages/calls/tracker.h"
#include "stages/profile/counter.h"
#include "stages/profile/report.h"
#include "support/text.h"
#include "toy_program.h"

namespace tracedec::test {
namespace {

/// Writes down each stack under which something ran, unless it is the same as the last. `?` marks an inferred
/// frame.
struct Stacks final : CallStage {
  Needs needs() const override { return {}; }
  void enter(const ThreadView& /*thread*/, Entry /*entry*/) override { ++open; }
  void leave(const ThreadView& /*thread*/, Exit /*exit*/) override { --open; }
  void run(const ThreadView& thread, std::size_t /*first*/, std::size_t /*end*/) override {
    std::string stack;
    for (const Frame& frame : thread.stack)
      stack.append(stack.empty() ? "" : ">").append(frame.function->name).append(frame.inferred ? "?" : "");
    if (stack != std::exchange(last, stack)) text += (text.empty() ? "" : " ") + stack;
  }

  std::string text;
  std::string last;
  int open = 0;
};

std::string stacks(std::string_view code, std::string_view flow,
                   std::size_t hindsight = calls::Setup().hindsight) {
  ToyProgram program(code);
  Stacks stacks;
  program.run(flow, *calls::make_stage(program.table, program, stacks, {.hindsight = hindsight}));
  CHECK(stacks.open == 0);
  return stacks.text;
}

TEST_CASE("a traced kernel nests on what it interrupted") {
  const std::string_view code = "_start:cn f:nnsnr entry:cni work:r handler:r restore:ns";
  CHECK(stacks(code, "_start f/1 irq@f+1 entry work entry+1 f+1") ==
        "_start _start>f _start>f>entry _start>f>entry>work _start>f>entry _start>f");
  SUBCASE("between a call and its target") {
    CHECK(stacks(code, "_start irq@f entry work entry+1 f") ==
          "_start _start>f>entry _start>f>entry>work _start>f>entry _start>f");
  }
  SUBCASE("a system call is restarted") {
    CHECK(stacks(code, "_start f entry+1 f+2 entry+1 f+3 _start+1/1") ==
          "_start _start>f _start>f>entry _start>f _start>f>entry _start>f _start");
  }
  SUBCASE("and delivers a signal") {
    CHECK(stacks(code, "_start f entry+1 handler restore+1 entry+1 f+3") ==
          "_start _start>f _start>f>entry _start>f>handler _start>f>restore _start>f>restore>entry _start>f");
  }
  SUBCASE("and starts another program") {
    CHECK(stacks(code, "_start f entry+1 _start") == "_start _start>f _start>f>entry _start");
  }
  SUBCASE("or is where the trace begins") { CHECK(stacks(code, "entry+1 f+3") == "f?>entry f?"); }
}

TEST_CASE("a signal may interrupt any instruction, and another may follow at once") {
  const std::string_view code = "_start:cn f:nnr handler:r restore:ns";
  const std::string once = "_start>f>handler _start>f>restore ";
  CHECK(
      stacks(code, "_start f/1 irq@f+1 off@f+1 on handler restore+1 off on handler restore+1 off | on f+1") ==
      "_start _start>f " + once + once + "_start>f");
}

TEST_CASE("callers are inferred from returns") {
  const std::string_view code = "a:cnr b:cnr c:nnr";
  CHECK(stacks(code, "c+1 | b+1 | a+1") == "a?>b?>c a?>b? a?");
  SUBCASE("even when they come too late for hindsight") {
    CHECK(stacks(code, "c+1 | b+1 | a+1", 0) == "c b? a?");
  }
  SUBCASE("and nothing from before a gap is taken for one") {
    CHECK(stacks(code, "a b c/1 overflow c+1 b+1/1") == "a a>b a>b>c b?>c b?");
  }
  SUBCASE("but not where no call precedes the return's target") { CHECK(stacks(code, "c+1 b+2") == "c b"); }
}

TEST_CASE("a profile has the callers that were inferred, however late") {
  ToyProgram program("a:cnr b:cnr c:nnr");
  ProfileCounter counter(program.table, program, Detail::function, {});
  const std::string flow = repeated("c+1 | b+1 | a+1/1 overflow |", 100);
  program.run(flow,
              *calls::make_stage(program.table, program, counter, {.hindsight = 0, .has_thread = true}));
  std::map<std::string, std::uint64_t> totals;
  for (const auto& row : make_report(counter.profile(), Grouping::function, Weight::instructions).rows)
    totals[row.name] = row.total[Weight::instructions];
  CHECK(totals == std::map<std::string, std::uint64_t>{{"a", 500}, {"b", 400}, {"c", 200}});
}

TEST_CASE("missing code keeps the stack only if the flow comes back to a return address") {
  const std::string_view code = "_start:cn f:cnr library:ncr g:r";
  CHECK(stacks(code, "_start f missing@library f+1 _start+1/1") == "_start _start>f _start");
  CHECK(stacks(code, "_start f missing f+1 _start+1/1") == "_start _start>f _start");
  CHECK(stacks(code, "_start f missing@library g") == "_start _start>f g");
}

TEST_CASE("code outside an address filter stays on the stack under its callbacks") {
  CHECK(stacks("_start:cn f:cnr library:ncr g:r",
               "_start f off@library on g off@library+2 on g off@library+2 on f+1") ==
        "_start _start>f _start>f>library>g _start>f");
}

TEST_CASE("an unwinder may return to itself before it jumps") {
  CHECK(stacks("_start:cn f:cnnr g:cn unwind:rrj", "_start f g unwind unwind+1 unwind+2 f+2") ==
        "_start _start>f _start>f>g _start>f>g>unwind _start>f");
}

TEST_CASE("fibers of a runtime that has no known name get their own stacks") {
  const std::string_view code = "_start:cn a:ccn b:ccn yield:cr swap:r";
  const std::string flow = "_start a yield swap b yield swap yield+1 a+1 yield swap yield+1 b+1/1";
  const std::string found = stacks(code, flow);
  CHECK(found.starts_with("_start _start>a _start>a>yield _start>a>yield>swap b b>yield b>yield>swap "));
  CHECK(found.find(" _start>a _start>a>yield _start>a>yield>swap ", 20) != std::string::npos);
  CHECK(found.ends_with(" b"));
}

TEST_CASE("a thread that ran on a CPU that lost trace does not keep its stack") {
  Sideband sideband{.switches = {{10, 0, 1, 1}, {10, 1, 2, 2}, {30, 1, 1, 1}, {50, 0, 1, 1}, {70, 0, 1, 1}}};
  const std::vector<BlockId> blocks{0};
  const std::vector<Gap> gaps{{GapCause::aux_lost}};
  const std::vector<Event> loss{{EventKind::gap, 1}};
  const auto first_thread = [&](std::uint64_t time_ns) {
    return Batch{.blocks = blocks, .time_ns = time_ns, .cpu = 0, .tid = 1};
  };
  const Batch lossy{
      .blocks = blocks, .events = loss, .gaps = gaps, .time_ns = 20, .cpu = 1, .tid = 2, .thread = 1};

  calls::BlindSpots all_cpus(sideband, {});
  CHECK_FALSE(all_cpus.precede(first_thread(10)));
  CHECK_FALSE(all_cpus.precede(lossy));
  CHECK(all_cpus.precede(first_thread(50)));
  CHECK_FALSE(all_cpus.precede(first_thread(70)));

  calls::BlindSpots one_cpu(sideband, {.cpus = {0}});
  CHECK_FALSE(one_cpu.precede(first_thread(10)));
  CHECK(one_cpu.precede(first_thread(50)));
  CHECK_FALSE(one_cpu.precede(first_thread(70)));

  calls::BlindSpots shard(sideband, {.shard = {1, 2}});
  CHECK_FALSE(shard.precede(first_thread(10)));
  CHECK(shard.precede(first_thread(50)));
  CHECK_FALSE(shard.precede(first_thread(70)));
}

TEST_CASE("longjmp may go to a fiber that waits") {
  const std::string_view code = "_start:ccn start:cr fiber:cccn resume:ccr setjmp:r longjmp:j swapcontext:r";
  const std::string all = stacks(code,
                                 "_start start swapcontext fiber setjmp fiber+1 swapcontext start+1 _start+1 "
                                 "resume setjmp resume+1 longjmp fiber+1 longjmp resume+1/1");
  CHECK(all.ends_with("_start>resume>longjmp fiber fiber>longjmp _start>resume"));
}

TEST_CASE("a tree of calls from two sites has few paths where only the members of a stack matter") {
  ToyProgram program("_start:cn tree:bccr");
  const auto tree = [](const auto& self, int depth) -> std::string {
    if (depth == 0) return "tree tree+3 ";
    return "tree tree+1 " + self(self, depth - 1) + "tree+2 " + self(self, depth - 1) + "tree+3 ";
  };
  const auto profile = [&](CallTree::Pruning pruning) {
    ProfileCounter counter(program.table, program, Detail::line, {.calls = true}, pruning);
    program.run("_start " + tree(tree, 9), *calls::make_stage(program.table, program, counter, {}));
    return counter.profile();
  };
  const Profile whole = profile({});
  const Profile pruned = profile({.repeats = true});
  CHECK(whole.nodes.size() > 1000);
  CHECK(pruned.nodes.size() < 40);
  CHECK(profile({.longest = 2}).nodes.size() < 40);
  const auto totals = [](const Profile& counted) {
    std::map<std::uint32_t, std::uint64_t> by_line;
    for (const auto& row : make_report(counted, Grouping::line, Weight::instructions).rows)
      by_line[row.line] += row.total[Weight::instructions];
    return by_line;
  };
  CHECK(totals(pruned) == totals(whole));
}

TEST_CASE("the copies of stacks that a bundle holds count towards its weight") {
  ToyProgram program("_start:cn f:cr swapcontext:r fiber:cn");
  struct Weigher final : Stage {
    explicit Weigher(ToyProgram& toy) : landmarks(toy.table, toy) {}
    bool consume(const Batch& batch) override {
      tracker.track(batch, false, bundle.changes);
      return true;
    }
    calls::Landmarks landmarks;
    calls::Fibers fibers;
    calls::Tracker tracker{landmarks, fibers};
    calls::Bundle bundle;
  } weigher(program);
  const std::string flow = "_start " + repeated("f ", 500);
  program.run(flow + "swapcontext fiber swapcontext f+1", weigher);
  CHECK(weigher.bundle.weight() > 500);
}

}  // namespace
}  // namespace tracedec::test
