#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/files.h"
#include "formats/perf/attr.h"
#include "formats/perf/file_header.h"
#include "formats/perf/sample.h"

namespace tracedec::perf {

/// The ring buffer that an event id writes to.
struct BufferPlace {
  std::uint32_t index = 0;
  std::int32_t cpu = unknown_id;
};

/// The recorded events, and which of them wrote a record. Each `add_` returns whether its input was whole.
class Events {
 public:
  bool add_attr_section(const File& file, const FileHeader& header);
  bool add_attr_record(Bytes body);
  bool add_id_index(Bytes body);
  bool add_update(Bytes body);

  /// `tail` is what follows a record's own fields.
  Origin origin(Bytes tail) const;
  std::optional<Sample> sample(Bytes body) const;

  std::optional<BufferPlace> buffer_of(std::uint64_t event_id) const;
  bool has_ids() const { return !index_by_id_.empty(); }
  bool has_id(std::uint64_t event_id) const { return index_by_id_.contains(event_id); }
  std::size_t buffer_count() const;
  const Attr* first_of_type(std::uint64_t pmu_type) const;
  bool sideband_has_time() const;
  const std::vector<Attr>& attrs() const { return attrs_; }

  /// `described` has the names from the file's event descriptions, in the order of the events.
  std::vector<std::string> names(const std::vector<std::string>& described, const PmuNames& pmus) const;

 private:
  void add(Bytes attr, Bytes ids);
  const Attr* find(std::uint64_t event_id) const;

  std::vector<Attr> attrs_;
  bool one_sample_type_ = true;
  std::unordered_map<std::uint64_t, std::size_t> index_by_id_;
  std::unordered_map<std::uint64_t, BufferPlace> buffer_by_id_;
  std::map<std::uint64_t, std::string> updated_names_;
};

}  // namespace tracedec::perf
