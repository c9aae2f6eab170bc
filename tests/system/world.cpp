#include "world.h"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "generator/coresight_frames.h"

namespace tracedec::test {
namespace {

using generator::Branch;
using generator::Origin;
using generator::Step;

/// Longer than an MTC period, so that the trace tells before a record from after it.
constexpr std::uint64_t kernel_cycles = 1000;

constexpr generator::PtOptions pt_options{.psb_period = 2048, .power_events = true};
constexpr generator::EtmOptions etm_options{.sync_period = 1024, .timestamps = true, .context_ids = true};

/// Each is hybrid: its odd CPUs are of another kind, and write other trace for the same flow.
generator::TraceSource source_of(Arch arch, const generator::PerfSetup& setup, int etm_version) {
  if (arch == Arch::x86) {
    generator::TraceSource source = generator::pt_source(pt_options, setup);
    if (setup.cpus > 1) source.cpuid = "GenuineIntel,6,151,2";
    return source;
  }
  generator::TraceSource source =
      generator::etm_source(generator::etm_registers(etm_options), setup, {.header_version = etm_version});
  constexpr std::size_t header_words = 3;
  constexpr std::size_t config_word = 3;
  constexpr std::uint64_t return_stack = 1 << 12;
  for (std::size_t cpu = 1; cpu < setup.cpus; cpu += 2) {
    const std::size_t words_per_cpu = (source.auxtrace_info.size() - header_words) / setup.cpus;
    source.auxtrace_info[header_words + cpu * words_per_cpu + config_word] |= return_stack;
  }
  return source;
}

Flows parse_flows(const std::string& text) {
  Flows flows;
  for (const std::string& line : split(text)) {
    std::uint32_t tid = 0;
    std::uint64_t address = 0;
    if (std::istringstream(line) >> tid >> std::hex >> address) flows[tid].push_back(address);
  }
  return flows;
}

}  // namespace

std::string difference(const Flows& found, const Flows& expected) {
  for (const auto& [tid, addresses] : expected) {
    if (!found.contains(tid)) return fmt::format("thread {} is absent", tid);
    const std::vector<std::uint64_t>& ours = found.at(tid);
    const auto [got, wanted] = std::ranges::mismatch(ours, addresses);
    if (got == ours.end() && wanted == addresses.end()) continue;
    return fmt::format("thread {}, instruction {} of {} ({} found): {:x}, not {:x}", tid, got - ours.begin(),
                       addresses.size(), ours.size(), got != ours.end() ? *got : 0,
                       wanted != addresses.end() ? *wanted : 0);
  }
  return found.size() == expected.size() ? "" : "there are other threads";
}

World::World(Arch for_arch, generator::PerfSetup setup, int etm_version)
    : arch(for_arch),
      file(setup, source_of(arch, setup, etm_version)),
      setup_(std::move(setup)),
      storage_{.header_version = etm_version} {
  for (std::uint32_t cpu = 0; cpu < std::max(setup_.cpus, 1U); ++cpu) {
    generator::PtOptions pt = pt_options;
    generator::EtmOptions etm = etm_options;
    pt.deferred_tips = pt.long_tnt = etm.return_stack = cpu % 2 == 1;
    cpus_.push_back({generator::PtEncoder(pt), generator::EtmEncoder(etm)});
  }
}

Origin World::stamp() const {
  Origin origin = cpus_[cpu_].thread;
  origin.time = generator::clock::perf_time(tick());
  origin.cpu = cpu_;
  return origin;
}

void World::elapse(std::uint64_t cycles) {
  if (arch == Arch::x86) {
    cpus_[cpu_].pt.elapse(cycles);
  } else {
    cpus_[cpu_].etm.elapse(cycles);
  }
}

Origin World::now() {
  if (arch == Arch::arm) store_trace();
  elapse(kernel_cycles);
  const Origin origin = stamp();
  last_record_ = std::max(last_record_, tick());
  elapse(kernel_cycles);
  return origin;
}

void World::switch_to(std::uint32_t pid, std::optional<std::uint32_t> given_tid, std::uint32_t cpu) {
  const std::uint32_t tid = given_tid.value_or(pid);
  std::uint64_t ready = last_record_;
  const auto leave = [&](std::uint32_t on) {
    cpu_ = on;
    if (arch == Arch::arm) store_trace();
    elapse(kernel_cycles);
    if (cpus_[on].thread.tid != 0 && setup_.per_cpu()) {
      file.switch_out(stamp());
      if (setup_.cpu_wide_switches)
        file.switch_in({.pid = 0, .time = stamp().time + 1, .cpu = on}, stamp().pid, stamp().tid);
    }
    cpus_[on].thread = {.pid = 0};
    ready = std::max(ready, tick());
  };
  if (last_cpu_.contains(tid) && cpus_[last_cpu_[tid]].thread.tid == tid) leave(last_cpu_[tid]);
  if (last_cpu_.contains(tid)) {
    cpu_ = last_cpu_[tid];
    ready = std::max(ready, tick());
  }
  leave(last_cpu_[tid] = cpu);
  elapse(ready - tick() + kernel_cycles);

  if (setup_.cpu_wide_switches) file.switch_out(stamp(), pid, tid);
  elapse(10);
  Cpu& unit = cpus_[cpu];
  unit.thread = {pid, tid};
  if (setup_.per_cpu()) file.switch_in(stamp());
  if (arch == Arch::arm && unit.started.empty()) generator::announce_trace_id(file, stamp(), storage_);
  if (unit.started.insert(tid).second) file.itrace_start(stamp());
  unit.etm.set_context_id(tid);
  elapse(kernel_cycles);
}

void World::switch_in_kernel(std::uint32_t pid) {
  const Origin old = stamp();
  file.switch_out(old, pid, pid);
  cpus_[cpu_].thread = {pid, pid};
  Origin next = stamp();
  next.time += 10;
  file.switch_in(next, old.pid, old.tid);
}

void World::map(const ToyCode& code, const std::string& path) {
  folder.write("symfs" + path, code.text());
  file.mmap2(now(), {path, code.base, generator::round_up(code.bytes.size(), 4096)});
}

bool World::is_traced(std::uint64_t address) const {
  return filter.first == filter.second || (address >= filter.first && address < filter.second);
}

void World::execute(Step step) {
  Cpu& cpu = cpus_[cpu_];
  if (arch == Arch::arm) {
    cpu.etm.execute(step);
  } else if (is_traced(step.ip) && !is_traced(step.next) && step.branch != Branch::system_call) {
    cpu.pt.leave_filter(step);
  } else if (is_traced(step.ip)) {
    cpu.pt.execute(step);
  }
  elapse(3);
}

void World::settle(std::uint64_t target) {
  if (auto step = std::exchange(cpus_[cpu_].pending, std::nullopt)) {
    step->next = target;
    execute(*step);
  }
}

void World::run_leg(ToyCode::Place place) {
  const ToyCode& code = *place.code;
  settle(place.address());
  std::uint64_t start = place.address();
  std::uint64_t rounds = random_() % most_rounds;
  for (std::size_t index = place.index;;) {
    const ToyCode::Instruction& instruction = code.instructions[index++];
    const std::uint64_t address = code.base + instruction.offset;
    if (is_traced(address)) truth[cpus_[cpu_].thread.tid].push_back(address);
    Step step{start, address + instruction.size, instruction.branch};
    if (step.branch == Branch::none) continue;
    if (step.branch == Branch::conditional) {
      if (rounds-- > 0) {
        index = instruction.loop_start;
      } else {
        rounds = random_() % most_rounds;
      }
      start = step.next = ToyCode::Place{&code, index}.address();
      execute(step);
      continue;
    }
    // To Intel PT, a system call into a traced kernel is one more far branch.
    if (step.branch == Branch::system_call && setup_.kernel && arch == Arch::x86) step.branch = Branch::far;
    if (step.branch == Branch::system_call) return execute(step);
    cpus_[cpu_].pending = step;
    return;
  }
}

void World::run(const std::vector<ToyCode::Place>& legs) {
  for (const ToyCode::Place& leg : legs) run_leg(leg);
}

generator::Bytes World::take_trace() {
  Cpu& cpu = cpus_[cpu_];
  if (arch == Arch::x86) return cpu.pt.take();
  const generator::Bytes packets = cpu.etm.take();
  if (packets.empty()) return {};
  // The unit is switched off and on again, so each record can be decoded alone.
  cpu.etm.start_afresh();
  return generator::FrameFormatter().add(storage_.trace_id(cpu_), packets).take();
}

void World::store_trace() {
  if (setup_.snapshot) return;
  if (const generator::Bytes bytes = take_trace(); !bytes.empty()) file.trace(stamp(), bytes);
}

std::string World::save(const std::string& name) {
  for (cpu_ = 0; cpu_ < cpus_.size(); ++cpu_) {
    // A last branch leads nowhere, and tracing ends there.
    constexpr std::uint64_t nowhere = 0x10;
    const bool is_on = cpus_[cpu_].pending.has_value();
    settle(nowhere);
    if (is_on && arch == Arch::x86) pt().interrupt();
    elapse(kernel_cycles);
    store_trace();
  }
  cpu_ = 0;
  const generator::Bytes bytes = file.finished_round().bytes();
  folder.write(name, std::string(bytes.begin(), bytes.end()));
  std::filesystem::create_directories(folder / "symfs");
  return arguments = fmt::format(" {} --symfs {} ", word(folder / "perf.data"), word(folder / "symfs"));
}

std::string World::output(const std::string& command, const std::string& rest) const {
  return shell_output(program + command + arguments + rest);
}

std::string World::summary(const std::string& query, const std::string& options) const {
  return split(output("decode --show none --summary - " + options, "| jq -cr " + word(query))).at(0);
}

std::pair<std::string, std::string> World::lines_and_counts(const std::string& options) const {
  const auto rows = [](int times) {
    return fmt::format(
        "| jq -c 'select(.self_instructions > 0) | [.name, .image, .file, .line, .self_instructions / {}]' | "
        "sort",
        times);
  };
  const std::string counts = word(folder / "counts");
  output(fmt::format("export --to counts -o {} {}", counts, options));
  shell_output(fmt::format("{0} merge {1} {1} -o {1}", program, counts));
  return {output("report --by line --format jsonl " + options, rows(1)),
          shell_output(
              fmt::format("{} report --by line --format jsonl {} {} {}", program, counts, options, rows(2)))};
}

Flows World::decoded(const std::string& options) const {
  return parse_flows(output("decode --show insns --fields tid,ip " + options));
}

Flows World::decoded_by_perf() const {
  return parse_flows(shell_output("perf script --itrace=i1i -F tid,ip -i" + arguments));
}

}  // namespace tracedec::test
