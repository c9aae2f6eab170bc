#include "formats/perf/events.h"

#include <algorithm>
#include <set>
#include <utility>

#include "formats/cursor.h"

namespace tracedec::perf {

void Events::add(Bytes attr, Bytes ids) {
  for (Cursor fields(ids); fields.rest().size() >= 8;) index_by_id_[fields.u64()] = attrs_.size();
  attrs_.push_back(Attr::parse(attr));
  if (attrs_.back().sample_type != attrs_.front().sample_type) one_sample_type_ = false;
}

bool Events::add_attr_section(const File& file, const FileHeader& header) {
  const auto entries = read_section(file, header.attrs);
  if (!entries || header.attr_entry_size < Attr::first_published_size + Section::length) return false;

  // Lists of ids do not overlap, so a file cannot have the same bytes read over and over.
  std::uint64_t unclaimed = file.size();
  for (Cursor fields(*entries); !fields.rest().empty();) {
    const Bytes attr = fields.take(header.attr_entry_size - Section::length);
    const Section section{.offset = fields.u64(), .size = fields.u64()};
    if (!fields.ok() || section.size > unclaimed) return false;
    unclaimed -= section.size;
    const auto ids = read_section(file, section);
    if (!ids) return false;
    add(attr, *ids);
  }
  return true;
}

bool Events::add_attr_record(Bytes body) {
  Cursor start(body);
  start.skip(4);  // type
  const std::size_t size = std::max<std::size_t>(start.u32(), Attr::first_published_size);
  if (size > body.size()) return false;
  add(body.first(size), body.subspan(size));
  return true;
}

bool Events::add_id_index(Bytes body) {
  Cursor fields(body);
  for (std::uint64_t left = fields.u64(); left > 0 && fields.ok(); --left) {
    const std::uint64_t event_id = fields.u64();
    const BufferPlace place{.index = static_cast<std::uint32_t>(fields.u64()),
                            .cpu = static_cast<std::int32_t>(fields.u64())};
    fields.skip(8);  // tid
    if (fields.ok() && event_id != 0) buffer_by_id_[event_id] = place;
  }
  return fields.ok();
}

bool Events::add_update(Bytes body) {
  constexpr std::uint64_t name_update = 2;
  Cursor fields(body);
  const std::uint64_t kind = fields.u64();
  const std::uint64_t event_id = fields.u64();
  if (kind != name_update) return fields.ok();
  std::string name = fields.terminated_text();
  if (fields.ok()) updated_names_[event_id] = std::move(name);
  return fields.ok();
}

const Attr* Events::find(std::uint64_t event_id) const {
  if (attrs_.size() > 1) {
    if (const auto found = index_by_id_.find(event_id); found != index_by_id_.end()) {
      return &attrs_[found->second];
    }
  }
  // perf gives the records that it makes up itself the id 0 and the first event's layout.
  return event_id == 0 || one_sample_type_ ? &attrs_.front() : nullptr;
}

Origin Events::origin(Bytes tail) const {
  const Attr* attr = attrs_.empty() ? nullptr : find(event_id_of_sample_id(attrs_.front(), tail));
  return attr != nullptr ? parse_sample_id(*attr, tail) : Origin{};
}

std::optional<Sample> Events::sample(Bytes body) const {
  const Attr* attr = attrs_.empty() ? nullptr : find(event_id_of_sample(attrs_.front(), body));
  auto sample = attr != nullptr ? parse_sample(*attr, body) : std::nullopt;
  if (sample) sample->event = attr - attrs_.data();
  return sample;
}

std::optional<BufferPlace> Events::buffer_of(std::uint64_t event_id) const {
  const auto found = buffer_by_id_.find(event_id);
  return found != buffer_by_id_.end() ? std::optional(found->second) : std::nullopt;
}

std::size_t Events::buffer_count() const {
  std::set<std::uint32_t> indexes;
  for (const auto& [event_id, place] : buffer_by_id_) indexes.insert(place.index);
  return indexes.size();
}

const Attr* Events::first_of_type(std::uint64_t pmu_type) const {
  const auto found = std::ranges::find(attrs_, pmu_type, &Attr::type);
  return found != attrs_.end() ? &*found : nullptr;
}

bool Events::sideband_has_time() const {
  const bool any_tracks = std::ranges::any_of(attrs_, &Attr::tracks_tasks);
  return !attrs_.empty() && std::ranges::all_of(attrs_, [&](const Attr& attr) {
    return (any_tracks && !attr.tracks_tasks) || (attr.sample_id_all && attr.samples(sampled::time));
  });
}

std::vector<std::string> Events::names(const std::vector<std::string>& described,
                                       const PmuNames& pmus) const {
  std::vector<std::string> names = described;
  names.resize(attrs_.size());
  for (const auto& [event_id, name] : updated_names_) {
    if (const auto found = index_by_id_.find(event_id); found != index_by_id_.end()) {
      names[found->second] = name;
    }
  }
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names[index].empty()) names[index] = default_name(attrs_[index], pmus);
  }
  return names;
}

}  // namespace tracedec::perf
