#include "core/threads.h"

#include <algorithm>
#include <span>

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
    if (thread.lives.empty() || (forked && task->moment > thread.lives.back().first))
      thread.lives.emplace_back(task->moment, task->pid);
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

std::optional<std::pair<Turn, Turn>> Threads::switch_near(std::int32_t cpu, std::uint64_t time_ns) const {
  const auto found = cpus_.find(cpu);
  if (found == cpus_.end() || found->second.slots.size() < 2) return std::nullopt;
  const std::span slots = std::span(found->second.slots).subspan(1);
  auto next = std::ranges::lower_bound(slots, time_ns, {}, &Slot::from_ns);
  if (next == slots.end() || (next != slots.begin() && time_ns - next[-1].from_ns < next->from_ns - time_ns))
    --next;
  // The trace's time is never that far out, so the record of this switch is lost.
  constexpr std::uint64_t farthest_ns = 2'000'000;
  if (std::max(time_ns, next->from_ns) - std::min(time_ns, next->from_ns) > farthest_ns) return std::nullopt;
  return std::pair(std::prev(&*next)->turn, next->turn);
}

std::optional<std::vector<TimeRange>> Threads::times_of(
    std::int32_t cpu, const std::function<bool(const Turn&)>& is_wanted) const {
  const auto found = cpus_.find(cpu);
  if (found == cpus_.end()) return std::nullopt;
  const std::vector<Slot>& slots = found->second.slots;
  std::vector<TimeRange> times;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (!is_wanted(slots[i].turn)) continue;
    TimeRange& range = times.emplace_back();
    if (i > 0) range.from_ns = slots[i].from_ns;
    if (i + 1 < slots.size()) range.to_ns = slots[i + 1].from_ns;
  }
  return times;
}

// The first life also has all time before it, since the trace's time may lag behind the fork.
std::uint32_t Threads::life(std::int32_t tid, Moment moment) const {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return 0;
  const auto later = std::span(thread->second.lives).subspan(1);
  return static_cast<std::uint32_t>(std::ranges::upper_bound(later, std::pair(moment, INT32_MAX)) -
                                    later.begin());
}

std::int32_t Threads::pid_of(std::int32_t tid, Moment moment) const {
  const auto thread = threads_.find(tid);
  return thread != threads_.end() ? thread->second.lives[life(tid, moment)].second : tid;
}

std::string_view Threads::comm(std::int32_t tid, Moment moment) const {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end() || thread->second.names.empty()) return {};
  const auto next = thread->second.names.upper_bound(moment);
  return (next == thread->second.names.begin() ? next : std::prev(next))->second;
}

}  // namespace tracedec
