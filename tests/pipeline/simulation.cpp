#include "simulation.h"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "generator/pt_perf_file.h"
#include "generator/trace_buffer.h"
#include "random_program.h"

namespace tracedec::test {
namespace {

using generator::Branch;
using generator::Origin;
using generator::PtEncoder;
using generator::Step;
namespace clock = generator::clock;

constexpr std::uint64_t load_address = 0x5555'5555'f000;
constexpr std::uint32_t first_tid = 1001;
/// Longer than an MTC period, so that the trace tells before a switch from after it.
constexpr std::uint64_t kernel_cycles = 1000;

generator::PerfSetup perf_setup(const Scenario& scenario) {
  generator::PerfSetup setup{.cpus = scenario.cpus,
                             .tids = {},
                             .cpu_wide_switches = scenario.cpu_wide_switches,
                             .pipe = scenario.pipe};
  for (std::uint32_t i = 0; i < scenario.threads; ++i) setup.tids.push_back(first_tid + i);
  return setup;
}

/// Plays the kernel and `perf record`.
class Machine {
 public:
  Machine(const Scenario& scenario, Simulation& made)
      : scenario_(scenario),
        made_(made),
        random_(scenario.seed),
        programs_{{random_(), load_address}, {random_(), load_address}},
        file_(generator::pt_perf_file(scenario.pt, perf_setup(scenario))),
        buffers_(per_cpu() ? scenario.cpus : scenario.threads, generator::TraceBuffer(file_, scenario.pt)) {
    for (std::uint32_t i = 0; i < scenario.threads; ++i) add_thread(i);
  }

  void run() {
    while (written() < scenario_.trace_bytes) {
      Thread& thread = *std::ranges::min_element(threads_, {}, &Thread::ready_at);
      switch_in(thread);
      for (std::uint64_t blocks = 1 + random_() % 3000; blocks > 0; --blocks) run_block(thread);
      switch_out(thread);
    }
    for (std::uint32_t i = 0; i < buffers_.size(); ++i) {
      const std::uint64_t now = clock::perf_time(buffers_[i].encoder().now());
      buffers_[i].drain(per_cpu() ? Origin{.pid = 0, .time = now, .cpu = i} : origin(threads_[i]));
    }
    for (const Thread& thread : threads_) {
      made_.deepest_stack = std::max(made_.deepest_stack, thread.walk.deepest_stack());
    }
    made_.trace_bytes = written();
    made_.perf_data = file_.finished_round().bytes();
  }

 private:
  struct Thread {
    std::uint32_t pid;
    std::uint32_t tid;
    RandomWalk walk;
    std::vector<Leg>* legs;
    std::uint32_t buffer;
    std::uint64_t ready_at = clock::first_tick;
    std::size_t instructions_done = 0;  // Of the current block.
  };

  void add_thread(std::uint32_t index) {
    const RandomProgram& program = programs_[index % 2];
    const std::uint32_t tid = first_tid + index;
    std::vector<Leg>& legs = made_.truth[static_cast<std::int32_t>(tid)];
    legs.emplace_back();
    threads_.push_back({first_tid + index % 2, tid, {program, random_()}, &legs, index});

    const Origin start{.pid = threads_.back().pid, .tid = tid, .time = clock::perf_time(clock::first_tick)};
    const std::string name = fmt::format("program{}", index % 2);
    file_.comm(start, name);
    if (start.pid != tid) return;
    file_.mmap2(start, {'/' + name, load_address, generator::round_up(program.code.size(), 4096)});
    made_.symfs.write(name, std::string(program.code.begin(), program.code.end()));
  }

  void switch_in(Thread& thread) {
    if (per_cpu()) thread.buffer = static_cast<std::uint32_t>(random_() % scenario_.cpus);
    const std::uint64_t start = std::max(unit(thread).now(), thread.ready_at) + kernel_cycles;
    Origin at = origin(thread);
    at.time = clock::perf_time(start);
    if (scenario_.cpu_wide_switches) {
      file_.switch_out({.pid = 0, .time = at.time - 1, .cpu = at.cpu}, at.pid, at.tid);
    }
    if (per_cpu()) file_.switch_in(at);
    if (happens(2)) unit(thread).sync();
    unit(thread).restart_at(start + kernel_cycles);
  }

  void switch_out(Thread& thread) {
    interrupt(thread);
    const Origin at = origin(thread);
    thread.ready_at = unit(thread).now();
    buffers_[thread.buffer].announce(at);
    if (per_cpu()) file_.switch_out(at);
    if (scenario_.cpu_wide_switches) {
      file_.switch_in({.pid = 0, .time = at.time + 1, .cpu = at.cpu}, at.pid, at.tid);
    }
  }

  void run_block(Thread& thread) {
    const Branch branch = thread.walk.block().branch;
    if (happens(scenario_.interrupt_odds)) interrupt(thread);
    thread.legs->back().ranges.push_back(finish_block(thread));

    // A loss begins right after a branch that is in the trace, so all before it can be decoded.
    if (!is_static(branch) && branch != Branch::system_call) {
      if (happens(scenario_.overflow_odds)) {
        lose(thread, GapCause::overflow);
      } else if (happens(scenario_.aux_loss_odds)) {
        lose(thread, GapCause::aux_lost);
      }
    }
    generator::TraceBuffer& buffer = buffers_[thread.buffer];
    if (buffer.unread() < scenario_.chunk_size) return;
    if (scenario_.split_packets) {
      buffer.drain_unaligned(origin(thread));
    } else {
      buffer.drain(origin(thread));
    }
  }

  std::span<const std::uint64_t> rest_of_block(const Thread& thread) const {
    return std::span(thread.walk.block().addresses).subspan(thread.instructions_done);
  }

  Range range_of(const Thread& thread, std::span<const std::uint64_t> addresses) {
    return {addresses.front(), addresses.back(), addresses.size(), clock::perf_time(unit(thread).now()),
            per_cpu() ? static_cast<std::int32_t>(thread.buffer) : -1};
  }

  Range finish_block(Thread& thread) {
    const RandomProgram::Block& block = thread.walk.block();
    const auto rest = rest_of_block(thread);
    const Range range = range_of(thread, rest);
    thread.walk.take_branch();
    thread.instructions_done = 0;

    std::uint64_t ip = rest.front();
    while (ip != rest.back() && happens(scenario_.sync_odds)) {
      const std::uint64_t next = *std::ranges::upper_bound(rest, ip);
      unit(thread).execute({.ip = std::exchange(ip, next), .end = next});
      unit(thread).sync();
    }
    unit(thread).execute(Step{ip, block.end, block.branch, thread.walk.block().addresses.front()});
    unit(thread).elapse(block.branch == Branch::system_call ? kernel_cycles : rest.size());
    return range;
  }

  /// Somewhere before the next branch.
  void interrupt(Thread& thread) {
    const auto rest = rest_of_block(thread);
    if (const std::size_t count = random_() % rest.size(); count > 0) {
      thread.legs->back().ranges.push_back(range_of(thread, rest.first(count)));
      unit(thread).execute({.ip = rest.front(), .end = rest[count]});
      thread.instructions_done += count;
    }
    unit(thread).interrupt();
    unit(thread).elapse(kernel_cycles);
  }

  void lose(Thread& thread, GapCause cause) {
    if (cause == GapCause::overflow) {
      unit(thread).overflow();
    } else {
      unit(thread).buffer_full();
      buffers_[thread.buffer].announce(origin(thread), true);
      buffers_[thread.buffer].drain(origin(thread));
    }
    Leg& leg = thread.legs->back();
    leg.gap = Gap{.cause = cause};
    for (bool follows = true; follows;) {
      follows = is_static(thread.walk.block().branch);
      leg.deducible.push_back(finish_block(thread));
    }
    for (std::uint64_t blocks = random_() % 100; blocks > 0; --blocks) finish_block(thread);
    unit(thread).recover();
    thread.legs->emplace_back();
  }

  bool per_cpu() const { return scenario_.cpus > 0; }
  bool happens(std::uint64_t odds) { return odds != 0 && random_() % odds == 0; }
  PtEncoder& unit(const Thread& thread) { return buffers_[thread.buffer].encoder(); }

  Origin origin(const Thread& thread) {
    return {thread.pid, thread.tid, clock::perf_time(unit(thread).now()), per_cpu() ? thread.buffer : 0};
  }

  std::uint64_t written() const {
    std::uint64_t bytes = 0;
    for (const generator::TraceBuffer& buffer : buffers_) bytes += buffer.drained_bytes() + buffer.unread();
    return bytes;
  }

  const Scenario& scenario_;
  Simulation& made_;
  std::mt19937_64 random_;
  std::vector<RandomProgram> programs_;
  generator::PerfFile file_;
  std::vector<generator::TraceBuffer> buffers_;
  std::vector<Thread> threads_;
};

}  // namespace

Scenario Scenario::random(std::uint64_t seed, std::size_t trace_bytes) {
  std::mt19937_64 random(~seed);
  const auto one_in = [&](std::uint64_t odds) { return random() % odds == 0; };
  Scenario scenario{.seed = seed, .trace_bytes = trace_bytes};
  scenario.pt = {.psb_period = std::size_t{128} << random() % 8,
                 .return_compression = !one_in(4),
                 .mtc = !one_in(4),
                 .cyc = one_in(3),
                 .long_tnt = one_in(3),
                 .deferred_tips = one_in(3)};
  scenario.threads = static_cast<std::uint32_t>(1 + random() % 3);
  scenario.cpus = one_in(2) ? static_cast<std::uint32_t>(1 + random() % 3) : 0;
  scenario.cpu_wide_switches = scenario.cpus > 0 && one_in(2);
  scenario.pipe = one_in(4);
  scenario.chunk_size = std::size_t{256} << random() % 8;
  scenario.split_packets = one_in(2);
  scenario.sync_odds = one_in(4) ? 0 : std::uint64_t{2} << random() % 10;
  scenario.interrupt_odds = one_in(4) ? 0 : 20 + random() % 500;
  scenario.overflow_odds = one_in(2) ? 0 : trace_bytes / 16;
  scenario.aux_loss_odds = one_in(2) ? 0 : trace_bytes / 4;
  return scenario;
}

std::string Scenario::description() const {
  return fmt::format(
      "seed {}, {} bytes, psb {}, retcomp {}, mtc {}, cyc {}, long tnt {}, deferred tips {}, {} threads, "
      "{} cpus, split {}, odds of sync {}, interrupt {}, overflow {}, lost chunk {}",
      seed, trace_bytes, pt.psb_period, pt.return_compression, pt.mtc, pt.cyc, pt.long_tnt, pt.deferred_tips,
      threads, cpus, split_packets, sync_odds, interrupt_odds, overflow_odds, aux_loss_odds);
}

Simulation::Simulation(const Scenario& scenario) { Machine(scenario, *this).run(); }

}  // namespace tracedec::test
