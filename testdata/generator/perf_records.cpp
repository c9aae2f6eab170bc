// The records of a PerfFile. What surrounds them is in perf_container.cpp.

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "generator/clock.h"
#include "generator/perf_file.h"
#include "generator/perf_format.h"

namespace tracedec::generator {

namespace {

using perf_format::any;
using perf_format::put_text;

/// That of Linux 6.1, whatever the installed headers say.
constexpr std::size_t attr_size = PERF_ATTR_SIZE_VER7;

Bytes id_pair(std::uint32_t first, std::uint32_t second) {
  Bytes body;
  put(body, first, 4);
  put(body, second, 4);
  return body;
}

Bytes task_body(std::uint32_t pid, std::uint32_t tid, const Origin& parent) {
  Bytes body = id_pair(pid, parent.pid);
  put(body, id_pair(tid, parent.tid));
  put(body, parent.time, 8);
  return body;
}

}  // namespace

PerfFile::PerfFile(PerfSetup setup, TraceSource source)
    : setup_(std::move(setup)),
      source_(std::move(source)),
      buffers_(setup_.per_cpu() ? setup_.cpus : setup_.tids.size()) {
  if (setup_.tids.empty()) throw std::runtime_error("a recording needs a thread to trace");
  if (setup_.per_cpu()) setup_.timestamps = true;
  add_events();
  describe_setup();
}

void PerfFile::add_events() {
  std::uint64_t next_id = 1;
  const auto add = [&](std::string name, const perf_event_attr& attr) {
    Event event{.name = std::move(name), .attr = Bytes(attr_size)};
    std::memcpy(event.attr.data(), &attr, attr_size);
    while (event.ids.size() < buffers_.size()) event.ids.push_back(next_id++);
    events_.push_back(std::move(event));
  };

  perf_event_attr dummy{};
  dummy.type = PERF_TYPE_SOFTWARE;
  dummy.size = attr_size;
  dummy.config = PERF_COUNT_SW_DUMMY;
  dummy.sample_period = 1;
  dummy.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
  if (setup_.timestamps) dummy.sample_type |= PERF_SAMPLE_TIME;
  if (setup_.per_cpu() || source_.cpu_in_all_records) dummy.sample_type |= PERF_SAMPLE_CPU;
  dummy.read_format = PERF_FORMAT_ID;
  dummy.inherit = setup_.per_cpu();
  dummy.exclude_kernel = dummy.exclude_hv = dummy.sample_id_all = true;

  perf_event_attr trace = dummy;
  trace.type = PerfSetup::pmu_type;
  trace.config = source_.config;
  trace.exclude_kernel = !setup_.kernel;
  add(source_.pmu + (setup_.kernel ? "//" : "//u"), trace);

  perf_event_attr tracking = dummy;
  tracking.mmap = tracking.mmap2 = tracking.comm = tracking.comm_exec = tracking.task = true;
  add("dummy:u", tracking);

  dummy.context_switch = true;
  if (setup_.per_cpu()) add("dummy:u", dummy);
}

void PerfFile::describe_setup() {
  Bytes index;
  put(index, events_.size() * buffers_.size(), 8);
  for (const Event& event : events_) {
    for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer) {
      put(index, event.ids[buffer], 8);
      put(index, buffer, 8);
      put(index, setup_.per_cpu() ? buffer : any, 8);
      put(index, setup_.tids[setup_.per_cpu() ? 0 : buffer], 8);
    }
  }
  record(perf_format::id_index, 0, index);

  Bytes conversion;
  for (const std::uint64_t word : {clock::time_shift, clock::time_mult, clock::time_zero}) {
    put(conversion, word, 8);
  }
  conversion.resize(conversion.size() + 16);  // The start and mask of a counter that wraps.
  put(conversion, 1, 8);                      // Flags: time_zero is valid.
  record(perf_format::time_conv, 0, conversion);

  Bytes info = id_pair(source_.auxtrace_type, 0);
  for (const std::uint64_t word : source_.auxtrace_info) put(info, word, 8);
  record(perf_format::auxtrace_info, 0, info);
  record(perf_format::finished_init, 0, {});
}

PerfFile& PerfFile::comm(const Origin& origin, std::string_view name) { return comm_record(origin, name, 0); }

PerfFile& PerfFile::exec(const Origin& origin, std::string_view name) {
  return comm_record(origin, name, PERF_RECORD_MISC_COMM_EXEC);
}

PerfFile& PerfFile::fork(const Origin& parent, std::uint32_t pid, std::uint32_t tid) {
  return kernel_record(PERF_RECORD_FORK, 0, task_body(pid, tid, parent), parent, tracking_event);
}

PerfFile& PerfFile::exit(const Origin& origin) {
  const Origin init{.pid = 1, .time = origin.time};
  return kernel_record(PERF_RECORD_EXIT, 0, task_body(origin.pid, origin.tid, init), origin, tracking_event);
}

PerfFile& PerfFile::mmap2(const Origin& origin, const Mapping& code) {
  Bytes body = id_pair(origin.pid, origin.tid);
  for (const std::uint64_t word : {code.address, code.size, code.offset}) put(body, word, 8);
  body.resize(body.size() + 24);  // Device, inode and its generation.
  put(body, id_pair(PROT_READ | PROT_EXEC, MAP_PRIVATE));
  put_text(body, code.path);
  return kernel_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, std::move(body), origin, tracking_event);
}

PerfFile& PerfFile::kernel_mmap(const Mapping& code) {
  Bytes body = id_pair(UINT32_MAX, 0);
  for (const std::uint64_t word : {code.address, code.size, code.offset}) put(body, word, 8);
  put_text(body, code.path);
  return kernel_record(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, std::move(body), {.pid = setup_.tids[0]},
                       tracking_event);
}

PerfFile& PerfFile::ksymbol(const Origin& origin, const Mapping& code, bool is_bpf, bool is_removed) {
  Bytes body;
  put(body, code.address, 8);
  put(body, code.size, 4);
  put(body, is_bpf ? PERF_RECORD_KSYMBOL_TYPE_BPF : PERF_RECORD_KSYMBOL_TYPE_OOL, 2);
  put(body, is_removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0, 2);
  put_text(body, code.path);
  return kernel_record(PERF_RECORD_KSYMBOL, 0, std::move(body), origin, tracking_event);
}

PerfFile& PerfFile::text_poke(const Origin& origin, std::uint64_t address, ByteView before, ByteView after) {
  Bytes body;
  put(body, address, 8);
  put(body, before.size(), 2);
  put(body, after.size(), 2);
  put(body, before);
  put(body, after);
  body.resize(round_up(body.size(), 8));
  return kernel_record(PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, std::move(body), origin,
                       tracking_event);
}

PerfFile& PerfFile::switch_in(const Origin& origin, std::uint32_t previous_pid, std::uint32_t previous_tid) {
  return switch_record(origin, 0, previous_pid, previous_tid);
}

PerfFile& PerfFile::switch_out(const Origin& origin, std::uint32_t next_pid, std::uint32_t next_tid) {
  return switch_record(origin, PERF_RECORD_MISC_SWITCH_OUT, next_pid, next_tid);
}

PerfFile& PerfFile::itrace_start(const Origin& origin) {
  return kernel_record(PERF_RECORD_ITRACE_START, 0, id_pair(origin.pid, origin.tid), origin, trace_event);
}

PerfFile& PerfFile::aux(const Origin& origin, std::uint64_t size, bool truncated) {
  return flagged_aux(origin, size, truncated ? PERF_AUX_FLAG_TRUNCATED : 0);
}

PerfFile& PerfFile::flagged_aux(const Origin& origin, std::uint64_t size, std::uint64_t flags) {
  Buffer& buffer = buffers_[buffer_index(origin)];
  Bytes body;
  buffer.announced += size;
  // An overwritten buffer is announced by its end.
  put(body, buffer.announced - ((flags & PERF_AUX_FLAG_OVERWRITE) != 0 ? 0 : size), 8);
  put(body, size, 8);
  put(body, flags, 8);
  return kernel_record(PERF_RECORD_AUX, 0, std::move(body), origin, trace_event);
}

PerfFile& PerfFile::aux_output_hw_id(const Origin& origin, std::uint64_t id) {
  Bytes body;
  put(body, id, 8);
  return kernel_record(PERF_RECORD_AUX_OUTPUT_HW_ID, 0, std::move(body), origin, trace_event);
}

PerfFile& PerfFile::auxtrace(const Origin& origin, ByteView bytes) {
  const std::size_t index = buffer_index(origin);
  Buffer& buffer = buffers_[index];
  const std::uint64_t padded_size = round_up(bytes.size(), 8);

  Bytes body;
  put(body, padded_size, 8);
  put(body, std::exchange(buffer.written, buffer.written + bytes.size()), 8);
  // When perf read the buffer. From it decoders take the top byte of the counter, which TSC packets lack.
  put(body, clock::ticks(origin.time), 8);
  put(body, index, 4);
  put(body, setup_.tids[setup_.per_cpu() ? 0 : index], 4);
  put(body, setup_.per_cpu() ? index : any, 4);
  put(body, 0, 4);

  auxtrace_offsets_.push_back(records_.size());
  record(perf_format::auxtrace, 0, body);
  put(records_, bytes);
  put(records_, 0, padded_size - bytes.size());
  return *this;
}

PerfFile& PerfFile::snapshot(const Origin& origin, ByteView bytes, std::uint64_t end) {
  buffers_[buffer_index(origin)].written = end - bytes.size();
  return auxtrace(origin, bytes);
}

PerfFile& PerfFile::trace(const Origin& origin, ByteView bytes, bool truncated) {
  return aux(origin, bytes.size(), truncated).auxtrace(origin, bytes);
}

PerfFile& PerfFile::finished_round() { return record(perf_format::finished_round, 0, {}); }

PerfFile& PerfFile::record(std::uint32_t type, std::uint16_t misc, ByteView body) {
  perf_format::put_record(records_, type, misc, body);
  return *this;
}

std::size_t PerfFile::buffer_index(const Origin& origin) const {
  const std::size_t index =
      setup_.per_cpu() ? origin.cpu : std::ranges::find(setup_.tids, origin.tid) - setup_.tids.begin();
  if (index >= buffers_.size()) throw std::runtime_error("the setup has no buffer for that thread or CPU");
  return index;
}

PerfFile& PerfFile::kernel_record(std::uint32_t type, std::uint16_t misc, Bytes body, const Origin& origin,
                                  EventIndex event) {
  put(body, id_pair(origin.pid, origin.tid));
  if (setup_.timestamps) put(body, origin.time, 8);
  if (setup_.per_cpu() || source_.cpu_in_all_records) put(body, origin.cpu, 8);
  put(body, events_.at(event).ids[buffer_index(origin)], 8);
  return record(type, misc, body);
}

PerfFile& PerfFile::comm_record(const Origin& origin, std::string_view name, std::uint16_t misc) {
  Bytes body = id_pair(origin.pid, origin.tid);
  put_text(body, name);
  return kernel_record(PERF_RECORD_COMM, misc, std::move(body), origin, tracking_event);
}

PerfFile& PerfFile::switch_record(const Origin& origin, std::uint16_t misc, std::uint32_t pid,
                                  std::uint32_t tid) {
  if (!setup_.per_cpu()) throw std::runtime_error("only per-cpu recordings have context switches");
  if (!setup_.cpu_wide_switches) return kernel_record(PERF_RECORD_SWITCH, misc, {}, origin, switch_event);
  return kernel_record(PERF_RECORD_SWITCH_CPU_WIDE, misc, id_pair(pid, tid), origin, switch_event);
}

}  // namespace tracedec::generator
