#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/trace.h"
#include "formats/perf/events.h"
#include "formats/perf/record.h"

namespace tracedec::perf {

/// Which CPU's trace unit wrote which bytes. Each unit is a stream without runs.
class TraceUnits {
 public:
  explicit TraceUnits(const Events& events) : events_(events) {}

  /// AUX_OUTPUT_HW_ID. Returns whether the record was whole and understood.
  bool add_id(const Record& record);

  /// Call once, after the last `add_id`.
  void set_units(std::vector<TraceStream> units);
  bool empty() const { return units_.empty(); }

  /// The writer of unframed trace; the first unit if `cpu` is unknown. Null if there is none.
  const TraceStream* of_cpu(std::int32_t cpu) const;

  /// The writer of frames with this ID that reached the sink of `cpu`, which may be unknown.
  const TraceStream* with_id(std::uint8_t trace_id, std::int32_t cpu) const;

 private:
  struct Claim {
    std::int32_t cpu = unknown_id;
    std::uint8_t trace_id = 0;
    std::optional<std::uint32_t> sink{};

    bool operator==(const Claim&) const = default;
  };

  const Events& events_;
  std::vector<TraceStream> units_;
  std::vector<Claim> claims_;
};

}  // namespace tracedec::perf
