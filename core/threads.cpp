#include "core/threads.h"

#include <algorithm>

namespace tracedec {

Threads::Threads(const Sideband& sideband) {
  std::vector<const TaskRecord*> tasks;
  tasks.reserve(sideband.tasks.size());
  for (const TaskRecord& task : sideband.tasks) tasks.push_back(&task);
  std::ranges::stable_sort(tasks, {}, &TaskRecord::moment);
  for (const TaskRecord* task : tasks) {
    const bool forked = task->kind == TaskRecord::Kind::fork;
    const std::string_view name = forked ? comm(task->parent_tid, task->moment) : task->comm;
    Thread& thread = threads_[task->tid];
    thread.pid = task->pid;
    if (!name.empty() && !(forked && thread.names.contains(task->moment))) thread.names[task->moment] = name;
  }
  index_switches(sideband.switches);
}

// Time worked out from the trace lags behind the true time. So a CPU counts as the next thread's from the
// moment that the last one left it.
void Threads::index_switches(std::vector<SwitchRecord> switches) {
  std::ranges::stable_sort(switches, {}, &SwitchRecord::time_ns);
  std::map<std::int32_t, std::uint64_t> vacant_since;
  for (const SwitchRecord& record : switches) {
    if (record.tid == unknown_id) {
      vacant_since.try_emplace(record.cpu, record.time_ns);
      continue;
    }
    Cpu& cpu = cpus_[record.cpu];
    const auto vacancy = vacant_since.extract(record.cpu);
    const bool same_thread = !cpu.slots.empty() && cpu.slots.back().turn.tid == record.tid;
    if (same_thread && !vacancy) continue;
    cpu.one_thread = cpu.one_thread && (same_thread || cpu.slots.empty());
    cpu.slots.push_back(
        {vacancy ? vacancy.mapped() : record.time_ns, {record.pid, record.tid, record.time_ns}});
  }
}

Turn Threads::running(std::int32_t cpu, std::optional<std::uint64_t> time_ns) const {
  const auto found = cpus_.find(cpu);
  if (found == cpus_.end()) return {};
  const std::vector<Slot>& slots = found->second.slots;
  if (!time_ns) return found->second.one_thread ? Turn{slots[0].turn.pid, slots[0].turn.tid} : Turn{};
  const auto next = std::ranges::upper_bound(slots, *time_ns, {}, &Slot::from_ns);
  return next == slots.begin() ? Turn{next->turn.pid, next->turn.tid} : std::prev(next)->turn;
}

std::int32_t Threads::pid_of(std::int32_t tid) const {
  const auto thread = threads_.find(tid);
  return thread != threads_.end() ? thread->second.pid : tid;
}

std::string_view Threads::comm(std::int32_t tid, Moment moment) const {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end() || thread->second.names.empty()) return {};
  const auto next = thread->second.names.upper_bound(moment);
  return (next == thread->second.names.begin() ? next : std::prev(next))->second;
}

}  // namespace tracedec
