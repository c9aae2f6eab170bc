#pragma once

#include <cstdint>
#include <optional>

#include "core/files.h"
#include "core/sideband.h"
#include "formats/perf/attr.h"

namespace tracedec::perf {

/// Which event wrote a record, when, and for whom.
struct Origin {
  std::optional<std::uint64_t> time_ns{};
  std::uint64_t event_id = 0;  ///< The kernel never gives an event the id 0.
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::int32_t cpu = unknown_id;
};

struct Sample {
  Origin origin{};
  std::size_t event = 0;  ///< Its place in the list of events.
  std::optional<std::uint64_t> ip{};
  std::uint64_t period = 1;
  Bytes call_chain{};
  Bytes branch_calls{};  ///< Branch entries, if the processor kept them as a call stack.
  Bytes aux{};
};

/// Nothing if the body is shorter than its fields.
std::optional<Sample> parse_sample(const Attr& attr, Bytes body);

/// Reads the sample_id that ends `tail`, the bytes after a record's own fields. All is unknown without one.
Origin parse_sample_id(const Attr& attr, Bytes tail);

/// The event id alone, or 0. It lies at the same place for all events of a recording, so any `attr` will do.
std::uint64_t event_id_of_sample(const Attr& attr, Bytes body);
std::uint64_t event_id_of_sample_id(const Attr& attr, Bytes tail);

}  // namespace tracedec::perf
