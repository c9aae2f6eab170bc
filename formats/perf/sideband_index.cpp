#include "formats/perf/sideband_index.h"

#include <algorithm>
#include <utility>

#include "formats/cursor.h"

namespace tracedec::perf {

bool SidebandIndex::add_mapping(const Record& record) {
  constexpr std::uint32_t protection_execute = 4;
  Cursor fields(record.body);
  MappingRecord mapping{.pid = fields.i32(), .kernel = record.header.from_kernel()};
  const std::int32_t tid = fields.i32();
  mapping.start = fields.u64();
  mapping.size = std::min(fields.u64(), ~mapping.start);
  mapping.file_offset = fields.u64();

  bool executable = !record.header.has(misc_bits::maps_data);
  if (record.header.type() == RecordType::mmap2) {
    const std::uint8_t build_id_size = fields.u8();
    fields.skip(3);
    const Bytes build_id = fields.take(build_id_field_size);
    if (record.header.has(misc_bits::maps_with_build_id))
      mapping.build_id = build_id_text(build_id, build_id_size);
    const std::uint32_t protection = fields.u32();
    fields.skip(4);  // flags
    // Mappings that perf makes up for the kernel and for generated code leave the protection at 0.
    if (protection != 0 && (protection & protection_execute) == 0) executable = false;
  }
  mapping.path = fields.terminated_text();
  if (!fields.ok()) return false;
  if (!executable || record.header.from_guest()) return true;

  if (mapping.kernel) {
    mapping.pid = unknown_id;
  } else {
    pid_by_tid_.try_emplace(tid, mapping.pid);
  }
  sideband_.mappings.push_back(std::move(mapping));
  mapping_stamps_.push_back({events_.origin(fields.rest()).time_ns, record.offset});
  return true;
}

bool SidebandIndex::add_comm(const Record& record) {
  Cursor fields(record.body);
  TaskRecord task{
      .kind = record.header.has(misc_bits::comm_is_exec) ? TaskRecord::Kind::exec : TaskRecord::Kind::rename,
      .pid = fields.i32(),
      .tid = fields.i32(),
      .comm = fields.terminated_text()};
  if (!fields.ok()) return false;
  pid_by_tid_.try_emplace(task.tid, task.pid);
  sideband_.tasks.push_back(std::move(task));
  task_stamps_.push_back({events_.origin(fields.rest()).time_ns, record.offset});
  return true;
}

bool SidebandIndex::add_fork(const Record& record) {
  Cursor fields(record.body);
  TaskRecord task{.kind = TaskRecord::Kind::fork};
  task.pid = fields.i32();
  task.parent_pid = fields.i32();
  task.tid = fields.i32();
  task.parent_tid = fields.i32();
  fields.skip(8);  // A time, which the sample_id repeats.
  if (!fields.ok()) return false;

  Stamp stamp{events_.origin(fields.rest()).time_ns, record.offset};
  if (record.header.has(misc_bits::fork_is_synthesized)) stamp.time_ns = 0;
  pid_by_tid_.try_emplace(task.tid, task.pid);
  sideband_.tasks.push_back(std::move(task));
  task_stamps_.push_back(stamp);
  return true;
}

bool SidebandIndex::add_switch(const Record& record) {
  Cursor fields(record.body);
  const bool names_other_thread = record.header.type() == RecordType::switch_cpu_wide;
  const std::int32_t other_pid = names_other_thread ? fields.i32() : unknown_id;
  const std::int32_t other_tid = names_other_thread ? fields.i32() : unknown_id;
  if (!fields.ok()) return false;

  const Origin origin = events_.origin(fields.rest());
  if (record.header.has(misc_bits::switches_out)) {
    add_switch_to(origin, other_pid, other_tid);
  } else {
    add_switch_to(origin, origin.pid, origin.tid);
  }
  return true;
}

bool SidebandIndex::add_trace_start(const Record& record) {
  Cursor fields(record.body);
  const std::int32_t pid = fields.i32();
  const std::int32_t tid = fields.i32();
  if (!fields.ok()) return false;
  pid_by_tid_.try_emplace(tid, pid);
  add_switch_to(events_.origin(fields.rest()), pid, tid);
  return true;
}

bool SidebandIndex::add_kernel_symbol(const Record& record) {
  constexpr std::uint16_t unregisters = 1;
  Cursor fields(record.body);
  KernelSymbolRecord symbol{
      .start = fields.u64(), .size = fields.u32(), .is_bpf = fields.u16() == bpf_symbol};
  symbol.is_removed = (fields.u16() & unregisters) != 0;
  symbol.name = fields.terminated_text();
  if (!fields.ok()) return false;
  sideband_.kernel_symbols.push_back(std::move(symbol));
  symbol_stamps_.push_back({events_.origin(fields.rest()).time_ns, record.offset});
  return true;
}

bool SidebandIndex::add_patch(const Record& record) {
  Cursor fields(record.body);
  const std::uint64_t address = fields.u64();
  const std::uint16_t size_before = fields.u16();
  const std::uint16_t size_after = fields.u16();
  const Bytes before = fields.take(size_before);
  const Bytes after = fields.take(size_after);
  if (!fields.ok() || record.header.from_guest()) return fields.ok();
  sideband_.patches.push_back({0, address, {before.begin(), before.end()}, {after.begin(), after.end()}});
  patch_stamps_.push_back({events_.origin(fields.rest()).time_ns, record.offset});
  return true;
}

void SidebandIndex::add_switch_to(const Origin& origin, std::int32_t pid, std::int32_t tid) {
  if (!origin.time_ns || origin.cpu == unknown_id) return;
  sideband_.switches.push_back({.time_ns = *origin.time_ns, .cpu = origin.cpu, .pid = pid, .tid = tid});
}

void SidebandIndex::end_synthesized(const Record& record) {
  if (synthesized_end_ == 0) synthesized_end_ = record.offset;
}

std::int32_t SidebandIndex::pid_of(std::int32_t tid) const {
  const auto found = pid_by_tid_.find(tid);
  return found != pid_by_tid_.end() ? found->second : unknown_id;
}

bool SidebandIndex::synthesized(const Stamp& stamp) const {
  return stamp.time_ns == 0U || stamp.offset < synthesized_end_;
}

Moment SidebandIndex::moment(const Stamp& stamp, bool timed) const {
  if (synthesized(stamp)) return 0;
  return timed ? stamp.time_ns.value_or(0) : stamp.offset;
}

Sideband SidebandIndex::finish(bool timed, const Features& features) {
  sideband_.timed = timed;
  for (std::size_t index = 0; index < sideband_.mappings.size(); ++index) {
    MappingRecord& mapping = sideband_.mappings[index];
    mapping.moment = moment(mapping_stamps_[index], timed);
    if (mapping.build_id.empty()) mapping.build_id = features.build_ids.find(mapping);
  }
  for (std::size_t index = 0; index < sideband_.tasks.size(); ++index) {
    TaskRecord& task = sideband_.tasks[index];
    task.moment = moment(task_stamps_[index], timed);
    // A process that was already running gets its own mappings listed, and must not inherit its parent's.
    if (task.kind == TaskRecord::Kind::fork && synthesized(task_stamps_[index])) task.parent_pid = task.pid;
  }
  for (std::size_t index = 0; index < sideband_.kernel_symbols.size(); ++index) {
    KernelSymbolRecord& symbol = sideband_.kernel_symbols[index];
    symbol.moment = moment(symbol_stamps_[index], timed);
    if (symbol.is_bpf) symbol.code = features.bpf_programs.code_of(symbol);
  }
  for (std::size_t index = 0; index < sideband_.patches.size(); ++index)
    sideband_.patches[index].moment = moment(patch_stamps_[index], timed);
  return std::move(sideband_);
}

}  // namespace tracedec::perf
