#include "generator/machine.h"

#include <algorithm>
#include <stdexcept>

#include <elf.h>

#include "generator/pt_perf_file.h"

namespace tracedec::generator {

namespace fs = std::filesystem;

namespace {

constexpr std::uint32_t shell_pid = 1000;
constexpr std::uint32_t first_pid = 1001;
constexpr std::size_t max_comm_size = 15;
constexpr std::uint64_t never = UINT64_MAX;

/// Longer than an MTC period, so that the trace tells before a record from after it.
constexpr std::uint64_t kernel_cycles = 1000;
constexpr std::uint64_t cache_miss_cycles = 40;
constexpr std::uint64_t instructions_lost_in_overflow = 500;
constexpr std::uint64_t instructions_lost_with_buffer = 5000;

PerfSetup perf_setup(const Plan& plan) {
  PerfSetup setup{.cpus = plan.cpus,
                  .tids = {},
                  .timestamps = plan.timestamps,
                  .cpu_wide_switches = plan.cpu_wide_switches,
                  .pipe = plan.pipe};
  if (setup.per_cpu()) {
    setup.tids.push_back(shell_pid);
  } else {
    for (std::uint32_t i = 0; i < plan.programs.size(); ++i) setup.tids.push_back(first_pid + i);
  }
  return setup;
}

bool programs_are_arm(const Plan& plan) {
  const auto is_arm = [](const Command& command) { return read_elf(command.at(0)).machine == EM_AARCH64; };
  if (std::ranges::none_of(plan.programs, is_arm)) return false;
  if (!std::ranges::all_of(plan.programs, is_arm))
    throw std::runtime_error("x86 and AArch64 programs cannot share a recording");
  if (plan.split_packets) throw std::runtime_error("only Intel PT has packets that span two chunks");
  return true;
}

EtmOptions etm_options(const Plan& plan) {
  EtmOptions options = plan.etm;
  options.seed = plan.seed;
  // As perf does: nothing else says which thread ran when.
  if (plan.cpus > 0) options.timestamps = options.context_ids = true;
  return options;
}

}  // namespace

Machine::Thread::Thread(const Command& command, std::uint32_t tid, std::uint64_t seed)
    : program(fs::canonical(command.at(0))),
      guest(command, seed),
      log(tid, program.filename().string().substr(0, max_comm_size)) {}

Machine::Machine(const Plan& plan)
    : plan_(plan),
      random_(plan.seed),
      arm_(programs_are_arm(plan)),
      file_(arm_ ? etm_perf_file(etm_options(plan), perf_setup(plan), plan.etm_storage)
                 : pt_perf_file(plan.pt, perf_setup(plan))),
      tracers_(per_cpu() ? plan.cpus : plan.programs.size()) {
  for (auto& unit : tracers_)
    unit = arm_ ? etm_tracer(file_, etm_options(plan), plan.etm_storage) : pt_tracer(file_, plan);

  const Origin shell{.pid = shell_pid, .time = clock::perf_time(clock::first_tick)};
  if (per_cpu()) file_.comm(shell, "sh");

  for (std::uint32_t i = 0; i < plan.programs.size(); ++i) {
    Thread& thread = threads_.emplace_back(plan.programs[i], first_pid + i, random_());
    thread.buffer = i;
    thread.interrupt_at = after_period(thread, plan.interrupt_period);
    thread.overflow_at = after_period(thread, plan.overflow_period);
    thread.aux_loss_at = after_period(thread, plan.aux_loss_period);
    if (plan.address_lists) thread.log.list_addresses_in(plan.output);
    if (per_cpu()) file_.fork(shell, thread.tid(), thread.tid());
  }
}

Truth Machine::run() {
  while (Thread* thread = next_to_run()) {
    switch_in(*thread);
    run_slice(*thread);
    switch_out(*thread);
    if (per_cpu()) finish_round_if_in_order();
  }
  file_.finished_round();

  Truth truth;
  for (const Thread& thread : threads_) truth.threads.push_back(thread.log.truth());
  for (const auto& unit : tracers_) {
    truth.trace_bytes += unit->drained_bytes();
    truth.aux_records += unit->aux_records();
    truth.cycles_in_packets += unit->cycles_in_packets();
  }
  return truth;
}

Machine::Thread* Machine::next_to_run() {
  Thread* earliest = nullptr;
  for (Thread& thread : threads_) {
    if (thread.upcoming && (earliest == nullptr || thread.ready_at < earliest->ready_at)) earliest = &thread;
  }
  return earliest;
}

void Machine::switch_in(Thread& thread) {
  if (per_cpu()) thread.buffer = static_cast<std::uint32_t>(random_() % plan_.cpus);
  Tracer& unit = tracer(thread);
  const std::uint64_t start = std::max(unit.now(), thread.ready_at) + kernel_cycles;
  Origin at = origin(thread);
  at.time = clock::perf_time(start);

  if (per_cpu()) {
    const Origin idle{.pid = 0, .time = at.time - 1, .cpu = at.cpu};
    if (plan_.cpu_wide_switches) file_.switch_out(idle, at.pid, at.tid);
    file_.switch_in(at);
  }
  if (thread.buffers_used.empty()) file_.exec(at, thread.log.truth().comm);
  if (thread.buffers_used.insert(thread.buffer).second) file_.itrace_start(at);

  // Whether tracing comes back with a sync point depends on the CPU and the kernel. Cover both.
  unit.switch_in(at, thread.guest.bits(), start + kernel_cycles, random_() % 2 == 0);
}

void Machine::run_slice(Thread& thread) {
  const std::uint64_t switch_at = per_cpu() ? after_period(thread, plan_.switch_period) : never;

  while (thread.upcoming) {
    if (thread.recorded_mappings < thread.guest.code().size()) record_mappings(thread);

    // A loss ends on the CPU where it began, so the switch waits for it.
    const std::uint64_t stop_at = std::min(thread.interrupt_at, thread.log.in_loss() ? never : switch_at);
    const std::uint64_t allowed = std::max(stop_at, thread.executed()) - thread.executed();
    if (allowed < thread.upcoming->addresses.size()) {
      if (allowed > 0) execute(thread, thread.upcoming->split_off(allowed));
      interrupt(thread);
      if (stop_at == switch_at && !thread.log.in_loss()) return;
      thread.interrupt_at = after_period(thread, plan_.interrupt_period);
      continue;
    }

    const Branch branch = thread.upcoming->step.branch;
    execute(thread, *thread.upcoming);
    thread.upcoming = thread.guest.next();
    lose_or_recover(thread, branch);
    drain_if_full(thread);
  }
}

void Machine::drain_if_full(Thread& thread) {
  Tracer& unit = tracer(thread);
  if (unit.unread() < plan_.chunk_size) return;
  if (unit.stops_to_be_read()) {
    if (thread.log.in_loss()) return;
    interrupt(thread);
  }
  unit.drain(origin(thread), false);
}

void Machine::switch_out(Thread& thread) {
  if (thread.log.in_loss()) recover(thread);
  const Origin at = origin(thread);
  thread.ready_at = tracer(thread).now();
  tracer(thread).announce(at);

  if (!thread.upcoming) {
    // Reading a pipe, perf decodes a thread when it exits, from the trace that has come by then.
    tracer(thread).drain(at, true);
    for (std::uint32_t cpu = 0; cpu < plan_.cpus; ++cpu) tracers_[cpu]->drain(idle_origin(cpu), true);
    file_.exit(at);
    thread.log.exited(thread.guest.exit_status());
  }
  if (per_cpu() && (thread.upcoming || plan_.cpu_wide_switches)) {
    file_.switch_out(at);
    if (plan_.cpu_wide_switches)
      file_.switch_in({.pid = 0, .time = at.time + 1, .cpu = at.cpu}, at.pid, at.tid);
  }
}

/// A round promises that no later record is older than those of the round before.
void Machine::finish_round_if_in_order() {
  const Thread* next = next_to_run();
  const auto half_full = [&](const auto& unit) { return unit->unread() >= plan_.chunk_size / 2; };
  if (next == nullptr || next->ready_at < last_round_end_ || std::ranges::none_of(tracers_, half_full))
    return;
  for (std::uint32_t cpu = 0; cpu < plan_.cpus; ++cpu) {
    tracers_[cpu]->drain(idle_origin(cpu), true);
    last_round_end_ = std::max(last_round_end_, tracers_[cpu]->now());
  }
  file_.finished_round();
}

void Machine::execute(Thread& thread, const Stretch& stretch) {
  const std::uint64_t cycles =
      1 + stretch.addresses.size() / 3 + (random_() % 64 == 0 ? cache_miss_cycles : 0);
  Tracer& unit = tracer(thread);
  if (plan_.retire_timing) {
    unit.enter(stretch.step.ip);
    unit.elapse(cycles);
  }
  unit.execute(stretch.step);
  unit.elapse((plan_.retire_timing ? 0 : cycles) +
              (stretch.step.branch == Branch::system_call ? kernel_cycles : 0));
  thread.log.ran(stretch, cycles);
}

void Machine::interrupt(Thread& thread) {
  if (tracer(thread).in_user_mode()) thread.log.interrupted();
  tracer(thread).interrupt();
  tracer(thread).elapse(kernel_cycles);
}

/// Code shows itself only when it is about to run, so that is when the kernel steps in to map it.
void Machine::record_mappings(Thread& thread) {
  interrupt(thread);
  for (; thread.recorded_mappings < thread.guest.code().size(); ++thread.recorded_mappings) {
    const LoadedCode& code = thread.guest.code()[thread.recorded_mappings];
    const fs::path path = recorded_path(thread, code.file);
    if (images_.try_emplace(path, code.file).first->second != code.file) {
      throw std::runtime_error("two images would both be recorded as " + path.string());
    }
    file_.mmap2(origin(thread), {path, code.address, code.pages.size, code.pages.offset});
    if (!code.build_id.empty()) file_.build_id(path, code.build_id);
  }
  tracer(thread).elapse(kernel_cycles);
  tracer(thread).mapped();
}

void Machine::lose_or_recover(Thread& thread, Branch last_branch) {
  if (thread.log.in_loss()) {
    if (thread.executed() >= thread.recover_at && thread.log.loss_is_real()) recover(thread);
    return;
  }
  // A loss begins right after a branch that is in the trace, so all before it can be decoded.
  if (is_static(last_branch) || last_branch == Branch::system_call) return;
  if (thread.executed() >= thread.overflow_at) {
    begin_loss(thread, LossKind::overflow);
    thread.recover_at = after_period(thread, instructions_lost_in_overflow);
  } else if (thread.executed() >= thread.aux_loss_at) {
    if (tracer(thread).stops_to_be_read()) interrupt(thread);
    begin_loss(thread, LossKind::aux_lost);
    thread.recover_at = after_period(thread, instructions_lost_with_buffer);
  }
}

void Machine::begin_loss(Thread& thread, LossKind kind) {
  tracer(thread).begin_loss(kind, origin(thread));
  thread.log.begin_loss(kind);
}

void Machine::recover(Thread& thread) {
  tracer(thread).end_loss();
  thread.log.end_loss();
  if (thread.log.truth().losses.back().kind == LossKind::overflow) {
    thread.overflow_at = after_period(thread, plan_.overflow_period);
  } else {
    thread.aux_loss_at = after_period(thread, plan_.aux_loss_period);
  }
}

std::uint64_t Machine::after_period(const Thread& thread, std::uint64_t period) {
  return period == 0 ? never : thread.executed() + 1 + period / 2 + random_() % period;
}

fs::path Machine::recorded_path(const Thread& thread, const fs::path& file) const {
  if (plan_.flat) return "/" / file.filename();
  return file == thread.program ? "/opt/workloads" / file.filename() : file;
}

Origin Machine::origin(const Thread& thread) {
  return {.pid = thread.tid(),
          .time = clock::perf_time(tracer(thread).now()),
          .cpu = per_cpu() ? thread.buffer : 0};
}

Origin Machine::idle_origin(std::uint32_t cpu) {
  return {.pid = 0, .time = clock::perf_time(tracers_[cpu]->now()), .cpu = cpu};
}

}  // namespace tracedec::generator
