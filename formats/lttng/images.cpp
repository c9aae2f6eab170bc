#include "formats/lttng/images.h"

#include <algorithm>

namespace tracedec::lttng {
namespace {

std::uint64_t first_after(const std::vector<std::uint64_t>& times, std::uint64_t time_ns) {
  const auto next = std::ranges::upper_bound(times, time_ns);
  return next != times.end() ? *next : never;
}

}  // namespace

Images::Mapping* Images::Process::live_at(std::uint64_t base) {
  const auto found = mappings.find(base);
  return found != mappings.end() && found->second.back().until_ns == never ? &found->second.back() : nullptr;
}

void Images::Process::map(const Event& event, const std::string& path) {
  if (event.size == 0) return;
  // Up to three events report the same image.
  if (const Mapping* known = live_at(event.address);
      known != nullptr && known->image.path == path && known->size == event.size)
    return;
  for (auto& [base, history] : mappings) {
    Mapping& last = history.back();
    if (base - event.address < event.size || event.address - base < last.size)
      last.until_ns = std::min(last.until_ns, event.time_ns);
  }
  mappings[event.address].push_back({event.address, event.size, event.is_pic, {path}, event.time_ns});
}

void Images::Process::add(const Event& event, const std::string& text) {
  using Kind = Event::Kind;
  changes.push_back(event.time_ns);
  Mapping* const mapping = live_at(event.address);
  switch (event.kind) {
    case Kind::dump_start:
      // Without a pid, the dump may be another process's.
      if (event.pid == unknown_id) break;
      dumps.push_back({event.time_ns});
      for (auto& [base, history] : mappings)
        history.back().until_ns = std::min(history.back().until_ns, event.time_ns);
      break;
    case Kind::dump_name: name = text; break;
    case Kind::dump_image:
      if (!dumps.empty() && event.size > 0) dumps.back().paths[event.address] = text;
      map(event, text);
      break;
    case Kind::load:
      reports_unloads = true;
      map(event, text);
      break;
    case Kind::dlopen: map(event, text); break;
    case Kind::build_id:
      if (mapping != nullptr) mapping->image.id = text;
      break;
    default:
      if (mapping == nullptr || (event.kind == Kind::dlclose && reports_unloads)) break;
      mapping->until_ns = event.time_ns;
      mapping->may_remain = event.kind == Kind::dlclose;
  }
}

Images::Images(std::vector<ImageEvent> events) {
  std::ranges::stable_sort(events, {}, [](const ImageEvent& each) { return each.event.time_ns; });
  for (const auto& [event, text] : events) processes_[event.pid].add(event, text);
  for (auto& [pid, process] : processes_) {
    std::erase_if(process.dumps, [](const Dump& dump) { return dump.paths.empty(); });
    // A dump can also be asked for again. Then the program and its loader, at the two ends, are as before.
    for (std::size_t i = 1; i < process.dumps.size(); ++i) {
      const auto& before = process.dumps[i - 1].paths;
      const auto& now = process.dumps[i].paths;
      if (*before.begin() != *now.begin() || *before.rbegin() != *now.rbegin())
        process.execs.push_back(process.dumps[i].time_ns);
    }
  }
}

/// Code runs before its image is reported: a library's constructors, and all that precedes a late dump.
const Images::Mapping* Images::Process::find(std::uint64_t address, std::uint64_t time_ns,
                                             bool only_live) const {
  const Mapping* coming = nullptr;
  const Mapping* closed = nullptr;
  for (const auto& [base, history] : mappings) {
    if (base > address) break;
    const auto next = std::ranges::upper_bound(history, time_ns, {}, &Mapping::from_ns);
    if (next != history.begin() && address - base < next[-1].size) {
      if (time_ns < next[-1].until_ns) return &next[-1];
      if (next[-1].may_remain && (closed == nullptr || closed->from_ns < next[-1].from_ns))
        closed = &next[-1];
    }
    if (next != history.end() && address - base < next->size &&
        (coming == nullptr || next->from_ns < coming->from_ns))
      coming = &*next;
  }
  if (only_live) return nullptr;
  return coming != nullptr && coming->from_ns < first_after(execs, time_ns) ? coming : closed;
}

const Images::Mapping* Images::find(std::int32_t pid, std::string_view comm, std::uint64_t address,
                                    std::uint64_t time_ns) const {
  if (const auto own = processes_.find(pid); own != processes_.end()) {
    if (const Mapping* mapping = own->second.find(address, time_ns, false)) return mapping;
    if (!own->second.dumps.empty() && own->second.dumps.front().time_ns <= time_ns) return nullptr;
  }
  // A child of fork has its parent's images. No event names the parent, so all that could be it must agree.
  const Mapping* inherited = nullptr;
  for (const auto& [other, process] : processes_) {
    if (!comm.empty() && !process.name.empty() && comm != process.name) continue;
    const Mapping* mapping = process.find(address, time_ns, true);
    if (mapping == nullptr) continue;
    if (inherited != nullptr && (inherited->base != mapping->base || inherited->image != mapping->image))
      return nullptr;
    inherited = mapping;
  }
  return inherited;
}

std::uint64_t Images::next_change(std::int32_t pid, std::uint64_t time_ns) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? first_after(found->second.changes, time_ns) : never;
}

std::uint64_t Images::next_exec(std::int32_t pid, std::uint64_t time_ns) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? first_after(found->second.execs, time_ns) : never;
}

std::string_view Images::name_of(std::int32_t pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() && pid != unknown_id ? std::string_view(found->second.name) : "";
}

}  // namespace tracedec::lttng
