#include "symbolize/address_history.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "symbolize/by_moment.h"
#include "symbolize/jit_dump.h"

namespace tracedec {
namespace {

/// Some JITs map a file twice, to write through one mapping and to run through the other.
bool may_hold_generated_code(std::string_view path) {
  return is_anonymous(path) || path.ends_with(" (deleted)") || path.starts_with("/dev/shm/");
}

}  // namespace

AddressHistory::AddressHistory(const Sideband& sideband, const std::vector<Mapping>& given,
                               kernel::Memory kernel, ImageStore& images, std::vector<std::string>& warnings)
    : images_(images), shared_(std::move(kernel.at_start)), kernel_changes_(std::move(kernel.changes)) {
  const auto tasks = by_moment(sideband.tasks);
  auto task = tasks.begin();
  std::map<std::string_view, std::int32_t> jit_dumps;
  for (const MappingRecord* record : by_moment(sideband.mappings)) {
    for (; task != tasks.end() && (*task)->moment <= record->moment; ++task) apply(**task, sideband.timed);
    if (record->kernel) continue;
    if (!names_jit_dump(record->path)) {
      apply(images_.look_into_archive(*record), warnings);
    } else if (const auto [writer, is_new] = jit_dumps.try_emplace(record->path, record->pid); is_new) {
      add_generated(*record, load_jit_dump(record->path, sideband, images, warnings));
    } else if (writer->second != record->pid) {
      warnings.push_back(fmt::format(
          "{}: is taken for process {}'s, so process {} has no generated code; give each a folder of its own",
          record->path, writer->second, record->pid));
    }
  }
  for (; task != tasks.end(); ++task) apply(**task, sideband.timed);

  for (const Mapping& mapping : given) {
    shared_.map(with_one_bias(shared_, mapping));
    guest_.map(with_one_bias(guest_, mapping));
    for (SpaceLayers::Layer& layer : layers_.all()) layer.space.map(with_one_bias(layer.space, mapping));
  }
}

void AddressHistory::begin_program(std::int32_t pid, Moment from) {
  processes_[pid].push_back({from, &layers_.add_empty(pid), false});
}

void AddressHistory::apply(const TaskRecord& task, bool timed) {
  // Without time, the trace before an exec cannot be told from the trace after it, so both programs stay.
  if (task.kind == TaskRecord::Kind::exec && timed) begin_program(task.pid, task.moment);
  if (task.kind != TaskRecord::Kind::fork || task.pid == task.parent_pid) return;
  const auto parent = processes_.find(task.parent_pid);
  if (parent == processes_.end()) return begin_program(task.pid, task.moment);
  Era era{task.moment, parent->second.back().top, true, parent->second.back().generated};
  for (Generated& generated : era.generated) generated.until = std::min(generated.until, task.moment);
  processes_[task.pid].push_back(std::move(era));
}

void AddressHistory::add_generated(const MappingRecord& record, CodeChanges changes) {
  if (!processes_.contains(record.pid)) begin_program(record.pid, 0);
  processes_[record.pid].back().generated.push_back(
      {&generated_.emplace_back(std::move(changes)), ~Moment{0}});
}

void AddressHistory::apply(const MappingRecord& record, std::vector<std::string>& warnings) {
  const std::uint64_t size = std::min(record.size, no_address - record.start);
  // A JIT's list of names goes by address.
  const std::uint64_t offset = is_anonymous(record.path) ? record.start : record.file_offset;
  const Mapping mapping{record.start, record.start + size,
                        offset,       images_.add(record),
                        false,        !may_hold_generated_code(record.path)};
  if (record.pid == unknown_id) {
    shared_.map(with_one_bias(shared_, mapping));
    return;
  }
  if (!processes_.contains(record.pid)) begin_program(record.pid, 0);
  std::vector<Era>& eras = processes_[record.pid];
  Era& era = eras.back();
  if (era.top->depth > SpaceLayers::most_layers) {
    warnings.push_back(
        fmt::format("process {} has too many mappings, so its earlier ones are dropped and their code is "
                    "missing; record a shorter run",
                    record.pid));
    eras.push_back({record.moment, &layers_.add_empty(record.pid), false, era.generated});
  } else if (era.from != record.moment && replaces_code(*era.top, mapping)) {
    eras.push_back({record.moment, &layers_.add_successor(*era.top, record.pid), false, era.generated});
  } else if (std::exchange(era.inherited, false) || !era.top->takes_more()) {
    era.top = &layers_.add_successor(*era.top, record.pid);
  }
  SpaceLayers::Layer& top = *eras.back().top;
  SpaceLayers::map(top, with_one_bias(top.space, mapping));
}

bool AddressHistory::replaces_code(const SpaceLayers::Layer& top, const Mapping& mapping) const {
  for (std::uint64_t address = mapping.start; address < mapping.end;) {
    const auto [start, end, old] = SpaceLayers::stretch_at(top, address);
    address = end;
    if (old == nullptr || (images_.is_anonymous(old->image) && images_.is_anonymous(mapping.image))) continue;
    if (!images_.same_file(old->image, mapping.image) || old->bias() != mapping.bias()) return true;
  }
  return false;
}

Mapping AddressHistory::with_one_bias(const AddressSpace& space, Mapping mapping) {
  if (space.bias_of(mapping.image).value_or(mapping.bias()) != mapping.bias())
    mapping.image = images_.twin(mapping.image, mapping.bias());
  return mapping;
}

std::span<const AddressHistory::Era> AddressHistory::eras_of(std::int32_t pid) const {
  // Trace of an unknown thread can only be the one process that there is.
  const auto process =
      pid == unknown_id && processes_.size() == 1 ? processes_.begin() : processes_.find(pid);
  return process != processes_.end() ? process->second : std::span<const Era>();
}

const AddressHistory::Era* AddressHistory::era_at(std::int32_t pid, Moment moment) const {
  const auto eras = eras_of(pid);
  if (eras.empty()) return nullptr;
  const auto next = std::ranges::upper_bound(eras, moment, {}, &Era::from);
  return &*(next == eras.begin() ? next : std::prev(next));
}

const AddressSpace& AddressHistory::view(const AddressSpace& below, const CodeChanges& changes,
                                         Moment moment) const {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the history owns every space
  if (changes.empty()) return below;
  moment = changes.last_change(moment);
  const std::lock_guard lock(views_mutex_);
  return views_.try_emplace({&below, &changes, moment}, below, changes, moment).first->second;
}

const AddressSpace& AddressHistory::at(std::int32_t pid, Moment moment) const {
  if (pid == guest_pid) return guest_;
  const Era* era = era_at(pid, moment);
  if (era == nullptr) return view(shared_, kernel_changes_, moment);
  const AddressSpace* space = &era->top->space;
  for (const auto& [changes, until] : era->generated)
    space = &view(*space, *changes, std::min(moment, until));
  return view(*space, kernel_changes_, moment);
}

std::optional<Moment> AddressHistory::next_change(std::int32_t pid, Moment moment) const {
  std::optional<Moment> first = kernel_changes_.next_change(moment);
  const auto consider = [&](Moment change) { first = std::min(first.value_or(change), change); };
  const auto eras = eras_of(pid);
  if (const auto next = std::ranges::upper_bound(eras, moment, {}, &Era::from); next != eras.end())
    consider(next->from);
  if (eras.empty()) return first;
  for (const auto& [changes, until] : era_at(pid, moment)->generated) {
    if (const auto next = changes->next_change(moment); next && *next <= until) consider(*next);
  }
  return first;
}

}  // namespace tracedec
