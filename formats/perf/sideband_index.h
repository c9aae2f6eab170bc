#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/sideband.h"
#include "formats/perf/events.h"
#include "formats/perf/features.h"
#include "formats/perf/record.h"

namespace tracedec::perf {

/// Collects mappings, tasks, switches and changes to the kernel. Each `add_` returns whether its record was
/// whole.
class SidebandIndex {
 public:
  explicit SidebandIndex(const Events& events) : events_(events) {}

  bool add_mapping(const Record& record);
  bool add_comm(const Record& record);
  bool add_fork(const Record& record);
  bool add_switch(const Record& record);
  bool add_trace_start(const Record& record);
  bool add_kernel_symbol(const Record& record);
  bool add_patch(const Record& record);

  /// All records so far describe what was there before the recording began.
  void end_synthesized(const Record& record);

  std::int32_t pid_of(std::int32_t tid) const;
  std::size_t mapping_count() const { return sideband_.mappings.size(); }
  std::size_t task_count() const { return sideband_.tasks.size(); }

  /// Whether moments are times is known only once the whole file is read.
  Sideband finish(bool timed, const Features& features);

 private:
  struct Stamp {
    std::optional<std::uint64_t> time_ns;
    std::uint64_t offset;
  };

  Moment moment(const Stamp& stamp, bool timed) const;
  bool synthesized(const Stamp& stamp) const;
  void add_switch_to(const Origin& origin, std::int32_t pid, std::int32_t tid);

  const Events& events_;
  Sideband sideband_;
  std::vector<Stamp> mapping_stamps_;
  std::vector<Stamp> task_stamps_;
  std::vector<Stamp> symbol_stamps_;
  std::vector<Stamp> patch_stamps_;
  std::uint64_t synthesized_end_ = 0;
  std::unordered_map<std::int32_t, std::int32_t> pid_by_tid_;
};

}  // namespace tracedec::perf
