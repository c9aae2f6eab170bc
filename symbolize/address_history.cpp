#include "symbolize/address_history.h"

#include <algorithm>

namespace tracedec {
namespace {

template <typename Record>
std::vector<const Record*> by_moment(const std::vector<Record>& records) {
  std::vector<const Record*> sorted;
  sorted.reserve(records.size());
  for (const Record& record : records) sorted.push_back(&record);
  std::ranges::stable_sort(sorted, {}, &Record::moment);
  return sorted;
}

}  // namespace

AddressHistory::AddressHistory(const Sideband& sideband, const std::vector<Mapping>& given,
                               ImageStore& images)
    : images_(images) {
  const auto tasks = by_moment(sideband.tasks);
  auto task = tasks.begin();
  for (const MappingRecord* record : by_moment(sideband.mappings)) {
    for (; task != tasks.end() && (*task)->moment <= record->moment; ++task) apply(**task, sideband.timed);
    apply(images_.look_into_archive(*record));
  }
  for (; task != tasks.end(); ++task) apply(**task, sideband.timed);

  for (const Mapping& mapping : given) {
    map(shared_, mapping);
    for (AddressSpace& space : spaces_) map(space, mapping);
  }
}

AddressSpace& AddressHistory::begin_era(std::int32_t pid, Moment from, AddressSpace space) {
  AddressSpace& kept = spaces_.emplace_back(std::move(space));
  processes_[pid].push_back({from, &kept, false});
  return kept;
}

void AddressHistory::apply(const TaskRecord& task, bool timed) {
  // Without time, the trace before an exec cannot be told from the trace after it, so both programs stay.
  if (task.kind == TaskRecord::Kind::exec && timed) begin_era(task.pid, task.moment, AddressSpace(&shared_));
  if (task.kind != TaskRecord::Kind::fork || task.pid == task.parent_pid) return;

  const auto parent = processes_.find(task.parent_pid);
  if (parent == processes_.end()) {
    begin_era(task.pid, task.moment, AddressSpace(&shared_));
  } else {
    AddressSpace* inherited = parent->second.back().space;
    processes_[task.pid].push_back({task.moment, inherited, true});
  }
}

void AddressHistory::apply(const MappingRecord& record) {
  const std::uint64_t size = std::min(record.size, no_address - record.start);
  const Mapping mapping{record.start, record.start + size, record.file_offset, images_.add(record)};
  if (record.pid == unknown_id) {
    map(shared_, mapping);
    return;
  }
  if (!processes_.contains(record.pid)) begin_era(record.pid, 0, AddressSpace(&shared_));
  Era& era = processes_[record.pid].back();
  if (era.from != record.moment && replaces_code(*era.space, mapping)) {
    map(begin_era(record.pid, record.moment, *era.space), mapping);
    return;
  }
  if (era.inherited) era = {era.from, &spaces_.emplace_back(*era.space), false};
  map(*era.space, mapping);
}

bool AddressHistory::replaces_code(const AddressSpace& space, const Mapping& mapping) const {
  return std::ranges::any_of(space.overlapping(mapping.start, mapping.end), [&](const Mapping& old) {
    if (images_.is_anonymous(old.image) && images_.is_anonymous(mapping.image)) return false;
    return !images_.same_file(old.image, mapping.image) || old.bias() != mapping.bias();
  });
}

void AddressHistory::map(AddressSpace& space, Mapping mapping) {
  // Anonymous memory has no blocks, so its bias does not matter.
  if (!images_.is_anonymous(mapping.image)) {
    while (space.bias_of(mapping.image).value_or(mapping.bias()) != mapping.bias()) {
      mapping.image = images_.twin(mapping.image);
    }
  }
  space.map(mapping);
}

std::span<const AddressHistory::Era> AddressHistory::eras_of(std::int32_t pid) const {
  // Trace of an unknown thread can only be the one process that there is.
  const auto process =
      pid == unknown_id && processes_.size() == 1 ? processes_.begin() : processes_.find(pid);
  return process != processes_.end() ? process->second : std::span<const Era>();
}

const AddressSpace& AddressHistory::at(std::int32_t pid, Moment moment) const {
  const auto eras = eras_of(pid);
  if (eras.empty()) return shared_;
  const auto next = std::ranges::upper_bound(eras, moment, {}, &Era::from);
  return *(next == eras.begin() ? next : std::prev(next))->space;
}

std::optional<Moment> AddressHistory::next_change(std::int32_t pid, Moment moment) const {
  const auto eras = eras_of(pid);
  const auto next = std::ranges::upper_bound(eras, moment, {}, &Era::from);
  return next != eras.end() ? std::optional(next->from) : std::nullopt;
}

}  // namespace tracedec
